// What the tasks of images of one size share: that size, and each channel's mean and deviation.
#pragma once

#include <string>
#include <vector>

#include "engine/tasks/image_rows.h"

namespace covey::engine {

/// data.size, data.mean and data.std. `automatic_size` says what "auto" takes.
std::vector<Key> sized_image_keys(const std::string& automatic_size);

/// data.size, once it is settled.
io::ImageSize size_in(const ResolvedSpec& spec);

/// Settles those of the size, the channels, the mean and the deviation that are "auto".
void settle_images(const Dataset& train, ResolvedSpec& spec);
/// The same for weights that come without data.
void assume_images(ResolvedSpec& spec, Index inputs_of_first_layer);

/// Each channel's gain, and then each one's offset.
std::vector<double> normal_in(const ResolvedSpec& spec);

/// One image that a trained model takes.
Dataset example_image(const ResolvedSpec& spec);

}  // namespace covey::engine
