// What the tests of image sets and tables share: small files, and a record of what readers say.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "fixture.h"
#include "image_files.h"
#include "io/sets/sets.h"

namespace covey::io {

/// A PNG of one gray.
inline std::string flat_png(int gray, int height = 2, int width = 2) {
  return png_of(height, width, repeat('\0' + std::string(width, static_cast<char>(gray)), height));
}

template <class Number>
std::string raw_numbers(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

/// `shape` is such as "2, 3".
inline std::string npy_of(std::string_view type, std::string_view shape, const std::string& data,
                          std::string_view fortran_order = "False") {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type,
                                   fortran_order, shape);
  header.resize(117, ' ');
  return "\x93NUMPY" + byte_string({1, 0, 118, 0}) + header + '\n' + data;
}

enum class ZipMethod { stored = 0, deflated = 8 };

/// A zip archive, from its members' names and contents.
inline std::string npz_of(const std::vector<std::pair<std::string, std::string>>& members,
                          ZipMethod method = ZipMethod::deflated) {
  std::string file;
  std::string directory;
  for (const auto& [name, content] : members) {
    const std::string wrapped = gzip(content);
    const std::string packed =
        method == ZipMethod::stored ? content : wrapped.substr(10, wrapped.size() - 18);
    const std::string fields =
        little_endian(20, 4) + little_endian(static_cast<int>(method), 6) +
        wrapped.substr(wrapped.size() - 8, 4) + little_endian(std::ssize(packed), 4) +
        little_endian(std::ssize(content), 4) + little_endian(std::ssize(name), 4);
    directory.append("PK\x01\x02").append(2, '\0').append(fields).append(10, '\0');
    directory.append(little_endian(std::ssize(file), 4)).append(name);
    file.append("PK\x03\x04").append(fields).append(name).append(packed);
  }
  return file + directory + "PK\x05\x06" + std::string(8, '\0') +
         little_endian(std::ssize(directory), 4) + little_endian(std::ssize(file), 6);
}

inline std::vector<float> row_of(const ImageSet& set, std::size_t row) {
  const ImageEntry& entry = set.entries.at(row);
  const std::byte* const start = set.bytes.get() + entry.start;
  return samples_of({.format = entry.format, .samples = {start, start + entry.format.bytes()}});
}

/// The first sample of each image.
inline std::vector<float> grays_of(const ImageSet& set) {
  std::vector<float> grays(set.entries.size());
  for (std::size_t row = 0; row < grays.size(); ++row) grays[row] = row_of(set, row)[0];
  return grays;
}

class SetTest : public FileTest {
 protected:
  using Paths = std::vector<std::string>;

  void point_at(const Paths& paths) {
    request.set.paths.clear();
    for (const std::string& path : paths) request.set.paths.push_back(folder / path);
    said.clear();
  }

  ImageSet images(const Paths& paths) {
    point_at(paths);
    return read_images(request, services);
  }

  std::string refused_images(const Paths& paths) {
    return short_refusal([&] { images(paths); });
  }

  ImageRequest request{.set = {.split = "train"}, .cache = {.folder = folder / "cache"}};
  std::string said;  ///< By the last reader, a line for each note and warning.
  Services services{.note = [this](const std::string& text) { said += text + '\n'; },
                    .warn = [this](const std::string& text) { said += "warning: " + text + '\n'; }};
};

}  // namespace covey::io
