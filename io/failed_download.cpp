// Recognises what a failed download leaves under the name of a binary file.
#include "io/failed_download.h"

#include "io/text.h"

namespace covey::io {

std::string_view failed_download(std::string_view start) {
  if (start.empty()) return "the file is empty; copy or download it again";
  if (start.starts_with("version https://git-lfs")) {
    return "this is a Git LFS pointer; fetch the file itself with \"git lfs pull\"";
  }
  const std::string text = lower_case(start.substr(0, 512));
  for (const std::string_view tag : {"<!doctype html", "<html"}) {
    if (text.find(tag) != std::string::npos) {
      return "this is an HTML page, as a failed download leaves; download the file again";
    }
  }
  return {};
}

}  // namespace covey::io
