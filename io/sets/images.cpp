// Reads a set of images from whatever its paths hold, and says what it took.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "io/sets/array_images.h"
#include "io/sets/file_images.h"
#include "io/sets/services.h"
#include "io/sets/sets.h"
#include "io/sets/sources.h"
#include "io/sets/targets.h"

namespace covey::io {
namespace {

LoadedImages load_images(const ImageRequest& request, const Services& services) {
  if (!request.cache.check) {
    if (std::optional<LoadedImages> cached = read_cached_images(request, services)) {
      return std::move(*cached);
    }
  }
  const Sources sources = find_sources(request.set, DataKind::images);
  const bool has_arrays = std::ranges::any_of(sources.all, [](const Source& source) {
    return source.kind == Source::Kind::array || source.kind == Source::Kind::cifar;
  });
  return has_arrays ? read_array_images(sources, request, services)
                    : read_file_images(sources, request, services);
}

std::string describe_images(const LoadedImages& loaded) {
  const std::vector<ImageEntry>& entries = loaded.set.entries;
  const auto [smallest, largest] = std::ranges::minmax(entries, {}, [](const ImageEntry& entry) {
    return std::pair(std::int64_t{entry.format.height} * entry.format.width, entry.format.height);
  });
  const auto size_of = [](const ImageEntry& entry) {
    return fmt::format("{}x{}", entry.format.height, entry.format.width);
  };
  std::string text = fmt::format("{}: {} of {}", loaded.origin,
                                 count_of(std::ssize(entries), "image"), size_of(smallest));
  if (size_of(largest) != size_of(smallest)) text += " to " + size_of(largest);
  text += describe_classes(loaded.set.targets);
  if (loaded.resized > 0) {
    text += fmt::format("; {} {} resized to that, and data.size sets another size", loaded.resized,
                        loaded.resized == 1 ? "was" : "were");
  }
  return text;
}

}  // namespace

ImageSet read_images(const ImageRequest& request, const Services& services) {
  const auto start = std::chrono::steady_clock::now();
  const Services complete = with_defaults(services);
  LoadedImages loaded = load_images(request, complete);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  ImageSet& set = loaded.set;
  if (set.names.empty()) set.decode_seconds = taken.count();  // Arrays need no listing.
  set.scan_seconds = taken.count() - set.decode_seconds;
  complete.note(describe_images(loaded));
  warn_of_lone_classes(set.targets, request.set, loaded.origin, complete);
  return std::move(set);
}

}  // namespace covey::io
