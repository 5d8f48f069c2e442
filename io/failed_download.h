// Recognises what a failed download leaves under the name of a binary file.
#pragma once

#include <string_view>

namespace covey::io {

/// The cause and the remedy if a file that opens with `start` is empty, a web page or a Git LFS
/// pointer. Otherwise empty.
std::string_view failed_download(std::string_view start);

}  // namespace covey::io
