// Decodes image files once, and takes them from the cache after that.
#pragma once

#include <optional>

#include "io/sets/file_list.h"
#include "io/sets/rows.h"
#include "io/sets/sets.h"
#include "io/sets/sources.h"

namespace covey::io {

/// Files that have not changed since the cache was made are not decoded again.
LoadedImages read_file_images(const Sources& sources, const ImageRequest& request,
                              const Services& services);

/// The same for files that are listed already. `origin` is for messages.
LoadedImages read_listed_images(FileList files, const std::string& origin,
                                const ImageRequest& request, const Services& services);

/// What the cache holds for the request, if anything, without a look at the sources.
std::optional<LoadedImages> read_cached_images(const ImageRequest& request,
                                               const Services& services);

}  // namespace covey::io
