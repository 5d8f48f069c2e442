// Chooses a file for each image that predict gives, and writes them.
#include "frontends/cli/picture_files.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "frontends/cli/harmless.h"
#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

bool is_tiff(const fs::path& file) {
  return extension_of(file) == ".tif" || extension_of(file) == ".tiff";
}

bool is_written_format(const fs::path& file) {
  return extension_of(file) == ".png" || is_tiff(file);
}

bool is_read_only_format(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".jpg" || extension == ".jpeg" || extension == ".bmp";
}

/// PNGs and TIFFs keep their names. a.jpg gives a.png, or a.jpg.png if another source would too.
std::vector<fs::path> files_in(const fs::path& folder, const Dataset& data,
                               std::string_view option) {
  const auto usual = [&](std::int64_t row) {
    fs::path file = folder / confined_path(data.name(row));
    return is_written_format(file) ? file : file.replace_extension(".png");
  };
  std::map<fs::path, int> claims;
  for (std::int64_t row = 0; row < data.rows(); ++row) ++claims[usual(row)];

  std::vector<fs::path> files;
  std::set<fs::path> taken;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    fs::path file = usual(row);
    if (claims[file] > 1 && !is_written_format(data.name(row))) {
      file = folder / (confined_path(data.name(row)).string() + ".png");
    }
    if (!taken.insert(file).second) {
      throw InputError(fmt::format(
          "two inputs would both be written to {}; predict them apart, each with its own {}",
          file.string(), option));
    }
    files.push_back(std::move(file));
  }
  return files;
}

std::vector<fs::path> choose_files(const fs::path& out, const Dataset& data,
                                   std::string_view option) {
  std::error_code missing;
  if (fs::is_directory(out, missing)) return files_in(out, data, option);
  if (is_read_only_format(out)) {
    throw InputError(
        fmt::format("{}: covey writes .png and .tif images, which lose nothing", out.string()));
  }
  if (is_written_format(out)) {
    if (data.rows() == 1) return {out};
    throw InputError(fmt::format("{}: one file cannot hold {}; give {} a folder", out.string(),
                                 format_count(data.rows(), "image"), option));
  }
  if (fs::exists(out, missing)) {
    throw InputError(fmt::format("{}: this is a file; give {} a folder", out.string(), option));
  }
  return files_in(out, data, option);
}

/// The files that rows came from, even through a link or a list: a row's name starts at the folder
/// or the list that it was found by.
std::set<fs::path> sources_of(const Dataset& data, const Inputs& inputs) {
  std::set<fs::path> starts;
  std::error_code missing;
  for (const fs::path& input : inputs.data) {
    if (is_image_name(input)) continue;
    starts.insert(fs::is_directory(input, missing) ? input : input.parent_path());
  }
  std::set<fs::path> sources;
  for (const fs::path& start : starts) {
    for (std::int64_t row = 0; row < data.rows(); ++row) {
      sources.insert(fs::canonical(start / data.name(row), missing));
    }
  }
  for (std::int64_t row = 0; row < data.rows(); ++row)
    sources.insert(fs::canonical(data.file(row), missing));
  return sources;
}

void check_files(std::vector<fs::path> files, const Dataset& data, const Inputs& inputs) {
  std::error_code missing;
  std::erase_if(files, [&](const fs::path& file) { return !fs::exists(file, missing); });
  if (files.empty()) return;
  const std::set<fs::path> sources = sources_of(data, inputs);
  for (const fs::path& file : files) {
    check_output(file, inputs);
    if (sources.contains(fs::canonical(file, missing))) refuse_to_replace_input(file);
  }
}

void make_folder_for(const fs::path& file) {
  std::error_code failure;
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), failure);
  if (!failure) return;
  throw InputError(fmt::format("{}: cannot make this folder: {}", file.parent_path().string(),
                               failure.message()));
}

}  // namespace

std::string extension_of(const fs::path& file) {
  std::string extension = file.extension().string();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return extension;
}

bool is_image_name(const fs::path& file) {
  return is_written_format(file) || is_read_only_format(file);
}

PictureFiles::PictureFiles(std::string_view option, fs::path out, Dataset data, Inputs inputs)
    : out_(std::move(out)),
      data_(std::move(data)),
      inputs_(std::move(inputs)),
      files_(choose_files(out_, data_, option)) {
  check_files(files_, data_, inputs_);
}

void PictureFiles::write(std::int64_t row, const Image& image) const {
  fs::path file = files_[row];
  if (image.bits == 32 && !is_tiff(file) && file != out_) {  // An array's floats.
    check_files({file.replace_extension(".tif")}, data_, inputs_);
  }
  make_folder_for(file);
  write_image(file, image);
}

}  // namespace covey::cli
