// Turns arrays into sets of images.
#pragma once

#include "io/sets/rows.h"
#include "io/sets/sets.h"
#include "io/sets/sources.h"

namespace covey::io {

/// One array that already is as a set holds it is used where it lies; others are converted.
LoadedImages read_array_images(const Sources& sources, const ImageRequest& request,
                               const Services& services);

}  // namespace covey::io
