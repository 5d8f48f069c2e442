// Decodes a labelled set's pictures through the cache.
#include <map>

#include "io/boxes/boxes.h"
#include "io/sets/file_images.h"
#include "io/sets/file_list.h"
#include "io/sets/services.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

/// Each file under a name that is the same from any working folder, as the cache needs.
FileList lasting_names(const std::vector<fs::path>& files) {
  FileList list{.bases = {{.folder = "/", .end = std::ssize(files)}}};
  std::map<fs::path, fs::path> real_folders;
  for (const fs::path& file : files) {
    const auto [folder, is_new] = real_folders.try_emplace(file.parent_path());
    if (is_new) folder->second = fs::weakly_canonical(fs::absolute(folder->first / "."));
    list.names.push_back(folder->second / file.filename());
  }
  return list;
}

}  // namespace

ImageSet decode_pictures(BoxSet& set, ImageSize size, const CacheOptions& cache,
                         const Services& services) {
  ImageRequest request{
      .set = set.request.set,
      .sizing = size == ImageSize{} ? ImageRequest::Sizing::keep : ImageRequest::Sizing::given,
      .size = size,
      .skip_unreadable = set.request.skip_unreadable,
      .cache = cache};
  request.set.split += " with boxes";  // A classifier would take other files from the same paths.
  const FileList files = lasting_names(set.files);
  ImageSet images = read_listed_images(files, set.origin, request, with_defaults(services)).set;

  std::size_t kept = 0;
  for (std::size_t row = 0; row < files.names.size() && kept < images.names.size(); ++row) {
    if (files.names[row] != images.names[kept]) continue;
    set.files[kept].swap(set.files[row]);
    set.names[kept].swap(set.names[row]);
    set.boxes[kept].swap(set.boxes[row]);
    set.sizes[kept++] = set.sizes[row];
  }
  set.files.resize(kept);
  set.names.resize(kept);
  set.boxes.resize(kept);
  set.sizes.resize(kept);
  images.names = set.names;
  images.scan_seconds = set.scan_seconds;
  return images;
}

}  // namespace covey::io
