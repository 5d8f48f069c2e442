// What the tasks of images share: reading them, and turning them into tables and pixels.
#pragma once

#include <vector>

#include "engine/tasks/reading.h"

namespace covey::engine {

/// Channels, flips and turns, the cache, and unreadable files.
std::vector<Key> shared_image_keys();

struct Sizing {
  io::ImageRequest::Sizing how = io::ImageRequest::Sizing::keep;
  io::ImageSize size{};
};

io::CacheOptions cache_options(const ReadRequest& request, const ResolvedSpec& spec);
/// Takes over what a reader has decoded.
Dataset::Data image_data(io::ImageSet set, const ReadRequest& request, Runtime& runtime);

Dataset::Data read_image_rows(const ReadRequest& request, Sizing sizing, const ResolvedSpec& spec,
                              Runtime& runtime);

/// [rows, height, width] or [rows, height, width, channels] as images, without a copy.
Dataset array_as_images(const Dataset& data);
Dataset blank_image(Index height, Index width, Index channels);

/// Throws InputError if the rows are no images.
const ImageRows& images_of(const Dataset& data);

/// Settles data.channels, if it is "auto", as the most that any image has.
void settle_channels(const ImageRows& images, ResolvedSpec& spec);
/// Throws InputError for an image that cannot be given so many channels.
void check_channels(const Dataset& data, const ImageRows& images, Index channels);

/// The two tables that gather_images reads. `owner` holds the images.
std::vector<Table> image_tables(const Dataset& owner, const ImageRows& images);

/// [height, width, channels], with white at 1. The channels are converted as a batch's would be.
Array pixels_of(const ImageRows& images, Index row, Index channels);

}  // namespace covey::engine
