// The image files that covey predict writes, one for each input: denoised, or with boxes drawn.
#pragma once

#include <covey/dataset.h>
#include <covey/image.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/cli/output_file.h"

namespace covey::cli {

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& file);
bool is_image_name(const std::filesystem::path& file);

class PictureFiles {
 public:
  /// `out`, the value of `option`, is a folder, or an image file if there is one row. It throws
  /// unless every image has a file of its own that is none of the inputs.
  PictureFiles(std::string_view option, std::filesystem::path out, Dataset data, Inputs inputs);

  void write(std::int64_t row, const Image& image) const;

 private:
  std::filesystem::path out_;
  Dataset data_;
  Inputs inputs_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace covey::cli
