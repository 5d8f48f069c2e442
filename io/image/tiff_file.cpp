// Opens a TIFF in memory or on disk with libtiff, and keeps its messages.
#include "io/image/tiff_file.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <new>

namespace covey::io {

TiffFile::TiffFile(FileBytes bytes) : bytes_(bytes) { open("r"); }

TiffFile::TiffFile(const Descriptor& descriptor, std::int64_t size)
    : descriptor_(&descriptor), descriptor_size_(size) {
  open("rmO");  // Unmapped, and without the tables of strips.
}

TiffFile::TiffFile(std::vector<std::byte>& output, const char* mode) : output_(&output) {
  open(mode);
}

void TiffFile::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  // libtiff's own buffers are tables from the file, and at most one decoded strip.
  const auto most = static_cast<tmsize_t>(std::max<std::size_t>(64 * bytes_.size(), 1 << 28));
  if (output_ == nullptr) TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), most);
  const auto close = [](thandle_t /*self*/) { return 0; };
  const auto size_of = [](thandle_t self) { return static_cast<TiffFile*>(self)->size(); };
  const auto unmap = [](thandle_t /*self*/, void* /*start*/, toff_t /*size*/) {};
  tiff_.reset(TIFFClientOpenExt("TIFF", mode, this, read, write, seek, close, size_of, map, unmap,
                                options.get()));
}

tmsize_t TiffFile::read(thandle_t self, void* to, tmsize_t count) {
  TiffFile& file = *static_cast<TiffFile*>(self);
  if (file.position_ >= file.size()) return 0;
  if (file.descriptor_ != nullptr) {
    count = pread(file.descriptor_->number(), to, count, static_cast<off_t>(file.position_));
    file.position_ += std::max<tmsize_t>(count, 0);
    return count;
  }
  const FileBytes rest = file.bytes_.subspan(file.position_);
  count = std::min<tmsize_t>(count, std::ssize(rest));
  std::copy_n(rest.data(), count, static_cast<std::byte*>(to));
  file.position_ += count;
  return count;
}

tmsize_t TiffFile::write(thandle_t self, void* from, tmsize_t count) {
  TiffFile& file = *static_cast<TiffFile*>(self);
  if (file.output_ == nullptr) return -1;
  std::vector<std::byte>& output = *file.output_;
  try {
    output.resize(std::max<std::size_t>(output.size(), file.position_ + count));
  } catch (const std::bad_alloc&) {
    return -1;
  }
  std::copy_n(static_cast<const std::byte*>(from), count, output.data() + file.position_);
  file.bytes_ = output;
  file.position_ += count;
  return count;
}

toff_t TiffFile::seek(thandle_t self, toff_t offset, int whence) {
  TiffFile& file = *static_cast<TiffFile*>(self);
  if (whence == SEEK_CUR) offset += file.position_;
  if (whence == SEEK_END) offset += file.size();
  file.position_ = offset;
  return offset;
}

/// Lets libtiff decode straight from the bytes, which it does not write to.
int TiffFile::map(thandle_t self, void** start, toff_t* size) {
  const TiffFile& file = *static_cast<TiffFile*>(self);
  *start = const_cast<std::byte*>(file.bytes_.data());
  *size = file.bytes_.size();
  return file.output_ == nullptr ? 1 : 0;
}

// Returning 1 keeps a message from the global handlers, which print it.

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list arguments) {
  auto& error = static_cast<TiffFile*>(self)->error_;
  if (error[0] == '\0') std::vsnprintf(error.data(), error.size(), format, arguments);
  return 1;
}

/// The fax and JPEG decoders only warn when their data runs out, and make up the rest.
int TiffFile::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list arguments) {
  decltype(error_) warning{};
  std::vsnprintf(warning.data(), warning.size(), format, arguments);
  auto& error = static_cast<TiffFile*>(self)->error_;
  for (const char* sign :
       {"Premature", "premature", "Line length mismatch", "bad Huffman", "Improper JPEG strip"}) {
    if (error[0] == '\0' && std::strstr(warning.data(), sign) != nullptr) error = warning;
  }
  return 1;
}

}  // namespace covey::io
