// Draws boxes on a picture, each with its class and score.
#pragma once

#include <covey/boxes.h>
#include <covey/image.h>

#include <span>
#include <string>

namespace covey::cli {

/// An 8-bit colour picture of the same size. `boxes` come best first. A deeper source is stretched
/// to its own range, since it often uses little of its type's.
Image with_boxes_drawn(const Image& source, std::span<const Box> boxes,
                       std::span<const std::string> classes);

}  // namespace covey::cli
