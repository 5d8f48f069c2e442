// Opens a TIFF in memory or on disk with libtiff, and keeps its messages.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>

#include "io/image/codecs.h"

namespace covey::io {

/// Its handlers belong to this file alone: libtiff's global ones stay as the program set them.
class TiffFile {
 public:
  /// To read the first page of `bytes`.
  explicit TiffFile(FileBytes bytes);
  /// To read no more of a file than libtiff asks for. The descriptor's position stays.
  TiffFile(const Descriptor& descriptor, std::int64_t size);
  /// To write into `output`, which is whole after TIFFFlush.
  TiffFile(std::vector<std::byte>& output, const char* mode);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  /// Null if it could not be opened.
  TIFF* get() const { return tiff_.get(); }

  /// A tag's value, or its default in the TIFF standard, or else `otherwise`.
  template <typename Value>
  Value tag(std::uint32_t number, Value otherwise = {}) const {
    TIFFGetFieldDefaulted(get(), number, &otherwise);
    return otherwise;
  }

  /// The first error since forget_error(), or empty. A warning that pixels are missing is one.
  std::string_view error() const { return error_.data(); }
  void forget_error() { error_[0] = '\0'; }

 private:
  void open(const char* mode);
  toff_t size() const { return descriptor_ != nullptr ? descriptor_size_ : bytes_.size(); }

  static tmsize_t read(thandle_t self, void* to, tmsize_t count);
  static tmsize_t write(thandle_t self, void* from, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int map(thandle_t self, void** start, toff_t* size);
  [[gnu::format(printf, 4, 0)]] static int on_error(TIFF* tiff, void* self, const char* module,
                                                    const char* format, va_list arguments);
  [[gnu::format(printf, 4, 0)]] static int on_warning(TIFF* tiff, void* self, const char* module,
                                                      const char* format, va_list arguments);

  FileBytes bytes_;
  const Descriptor* descriptor_ = nullptr;  ///< With its size, in place of the bytes.
  std::int64_t descriptor_size_ = 0;
  std::vector<std::byte>* output_ = nullptr;
  std::uint64_t position_ = 0;
  std::array<char, 200> error_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace covey::io
