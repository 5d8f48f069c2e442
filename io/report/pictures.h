// Pictures as URLs that hold them, so that a page needs no other file.
#pragma once

#include <string>

#include "io/image/image.h"

namespace covey::io::report {

// The picture has 1 or 3 channels of 8 bits.

/// Exact, for where each pixel matters.
std::string png_url(const Image& image);
/// A tenth of the size for a photograph.
std::string jpeg_url(const Image& image);

}  // namespace covey::io::report
