// Works out which files a user's paths stand for, and what kind each is.
#include "io/sets/sources.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/byte_reader.h"
#include "io/data_paths.h"
#include "io/sets/arrays.h"
#include "io/sets/folders.h"
#include "io/sets/npz.h"
#include "io/sets/services.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using SourceKind = Source::Kind;

constexpr auto kLabelArrayWords =
    std::to_array<std::string_view>({"y", "label", "labels", "target", "targets"});
constexpr auto kInputArrayWords = std::to_array<std::string_view>(
    {"x", "image", "images", "img", "imgs", "data", "input", "inputs", "features"});
constexpr auto kFormatWords =
    std::to_array<std::string_view>({"npy", "idx", "idx1", "idx2", "idx3", "idx4", "ubyte", "gz"});

/// In lower case: "trainX-2.npy" has train, x, 2 and npy.
Names words_of_name(std::string_view name) {
  Names words(1);
  char last = ' ';
  for (const char letter : name) {
    const bool parts = letter == '_' || letter == '-' || letter == '.' || letter == ' ';
    if (parts || (last >= 'a' && letter >= 'A' && letter <= 'Z')) words.emplace_back();
    if (!parts) words.back() += lower_case({&letter, 1});
    last = letter;
  }
  std::erase(words, "");
  return words;
}

/// The words that an array's name shares with that of its labels.
Names shared_words(const Source& array) {
  Names words = words_of_name(array.short_name());
  std::erase_if(words, [](const std::string& word) {
    return is_one_of(word, kLabelArrayWords) || is_one_of(word, kInputArrayWords) ||
           is_one_of(word, kFormatWords);
  });
  std::ranges::sort(words);
  return words;
}

std::string_view split_of_file(const Source& source) {
  if (source.short_name().starts_with("data_batch_")) return "train";
  for (const std::string& word : words_of_name(source.short_name())) {
    if (word == "t10k") return "test";
    if (!split_named(word).empty()) return split_named(word);
  }
  return "";
}

/// Those whose names give the split, if any name gives one. The others are then the training data,
/// unless a name says so.
Sources take_split(std::vector<Source> all, const fs::path& place, std::string_view split) {
  std::set<std::string> splits;
  for (const Source& source : all) splits.emplace(split_of_file(source));
  const bool has_plain = splits.erase("") > 0;
  if (splits.empty() || split.empty()) return {.all = std::move(all), .origin = place.string()};

  const std::string wanted(split == "train" && has_plain && !splits.contains("train") ? "" : split);
  std::erase_if(all, [&](const Source& source) { return split_of_file(source) != wanted; });
  if (all.empty()) {
    throw InputError(fmt::format("{}: there is {} data here but no {} data; name the files to read",
                                 place.string(),
                                 listing(Names(splits.begin(), splits.end()), "and"), split));
  }
  Names names;
  for (const Source& source : all) names.push_back(source.short_name());
  return {.all = std::move(all),
          .origin = fmt::format("the {} split of {} ({})", split, place.string(),
                                printable(short_listing(std::move(names))))};
}

bool is_array_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return lower.ends_with(".npy") || lower.ends_with(".npy.gz") || lower.ends_with(".idx") ||
         lower.ends_with("ubyte") || lower.ends_with("ubyte.gz");
}

/// The arrays among a folder's files. Of a packed and an unpacked copy, the latter counts.
std::vector<Source> arrays_among(const fs::path& folder, const Names& files) {
  std::vector<Source> arrays;
  for (const std::string& name : files) {
    const bool is_copy =
        name.ends_with(".gz") && std::ranges::binary_search(files, name.substr(0, name.size() - 3));
    if (is_array_name(name) && !is_copy) arrays.push_back({SourceKind::array, folder / name});
  }
  return arrays;
}

std::vector<Source> arrays_within(const fs::path& archive) {
  std::vector<Source> arrays;
  for (const std::string& name : npz_members(archive)) {
    arrays.push_back({SourceKind::array, archive, name});
  }
  return arrays;
}

/// Those are found later, each by the name of its inputs.
std::vector<Source> without_named_labels(std::vector<Source> arrays) {
  const bool had_some = std::erase_if(arrays, is_named_as_labels) > 0;
  for (Source& array : arrays) array.beside_named_labels = had_some;
  return arrays;
}

[[noreturn]] void refuse_pickle(const fs::path& file) {
  throw InputError(fmt::format(
      "{}: this is a Python pickle, which covey does not read; save the arrays with numpy.save, or "
      "for CIFAR take the binary version",
      file.string()));
}

Sources file_sources(const fs::path& file, std::string_view split) {
  const auto alone = [&](SourceKind kind) { return Sources{{{kind, file}}, file.string()}; };
  const std::string ending = ending_of(file.filename().native());
  if (is_picture_name(file.filename().native())) return alone(SourceKind::picture);
  if (ending == ".npz") {
    std::vector<Source> arrays = without_named_labels(arrays_within(file));
    if (arrays.empty()) throw InputError(file.string() + ": the archive holds no array of inputs");
    return take_split(std::move(arrays), file, split);
  }
  if (ending == ".bin") return alone(SourceKind::cifar);

  ByteReader reader(file);
  const std::string_view start = reader.next();
  if (opens_array(start) || is_array_name(file.filename().native())) {
    return alone(SourceKind::array);
  }
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) refuse_pickle(file);
  const bool is_picture = start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8\xFF");
  return alone(is_picture ? SourceKind::picture : SourceKind::text);
}

/// A folder's names in order. One with very many pictures is just that, and is not listed further.
struct Glance {
  Names files{};
  Names folders{};
  bool crowded = false;
};

Glance glance_at(const fs::path& folder) {
  constexpr int kManyPictures = 500;
  Glance glance;
  int pictures = 0;
  visit_folder(folder, [&](std::string_view name, bool is_folder) {
    if (!is_folder && is_picture_name(name)) return ++pictures < kManyPictures;
    (is_folder ? glance.folders : glance.files).emplace_back(name);
    return true;
  });
  if (pictures == kManyPictures) return {.crowded = true};
  std::ranges::sort(glance.files);
  std::ranges::sort(glance.folders);
  return glance;
}

/// The subfolder for the request's split, if the folder has such a layout.
std::optional<std::string> split_folder(const fs::path& folder, const Names& folders,
                                        const SetRequest& request) {
  Names splits = folders;
  std::erase_if(splits, [](const std::string& name) { return split_named(name).empty(); });
  if (splits.empty() || request.split.empty()) return std::nullopt;
  // Beside bus/ and car/, train/ is a class.
  if (splits.size() == 1 && folders.size() > (request.targets ? 1 : 2) &&
      holds_pictures(folder / splits[0], 0) &&
      std::ranges::count_if(
          folders, [&](const std::string& name) { return holds_pictures(folder / name, 0); }) > 1) {
    return std::nullopt;
  }
  for (std::string& name : splits) {
    if (split_named(name) == request.split) return name;
    name += '/';
  }
  throw InputError(fmt::format("{}: the folder has {} but no {}/; name the folder to read",
                               folder.string(), listing(splits, "and"), request.split));
}

/// The files that a folder's names show to be a published set: CIFAR's batches, or IDX.
std::vector<Source> standard_files(const fs::path& folder, const Names& files) {
  std::vector<Source> found = arrays_among(folder, files);
  std::erase_if(found, [](const Source& array) {
    return is_named_as_labels(array) || array.short_name().find("ubyte") == std::string::npos;
  });
  for (const std::string& name : files) {
    const Source batch{SourceKind::cifar, folder / name};
    if (ending_of(name) == ".bin" && !split_of_file(batch).empty()) found.push_back(batch);
  }
  return found;
}

/// A folder's arrays, or else its tables, or else whatever it has.
std::vector<Source> other_files(const fs::path& folder, const Names& files) {
  std::vector<Source> found = without_named_labels(arrays_among(folder, files));
  if (!found.empty()) return found;
  for (const bool tables_only : {true, false}) {
    for (const std::string& name : files) {
      const Names words = words_of_name(name);
      const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
      if (has("readme") || has("license") || has("meta")) continue;
      if (tables_only && !has("csv") && !has("tsv") && !has("npz")) continue;
      for (Source& source : file_sources(folder / name, "").all) found.push_back(std::move(source));
    }
    if (!found.empty()) break;
  }
  return found;
}

Sources folder_sources(const fs::path& folder, const SetRequest& request, DataKind kind) {
  const Glance glance = glance_at(folder);
  if (const std::optional<std::string> name = split_folder(folder, glance.folders, request)) {
    SetRequest whole{.targets = request.targets};
    return {
        .all = folder_sources(folder / *name, whole, kind).all,
        .origin = fmt::format("the {} split of {} ({}/)", request.split, folder.string(), *name)};
  }
  std::vector<Source> found = standard_files(folder, glance.files);
  if (found.empty() && kind == DataKind::images && (glance.crowded || holds_pictures(folder))) {
    return {.all = {{SourceKind::pictures, folder}}, .origin = folder.string()};
  }
  if (found.empty()) found = other_files(folder, glance.files);
  if (!found.empty()) return take_split(std::move(found), folder, request.split);

  // An archive often unpacks into a folder of its own.
  std::error_code ignored;
  if (glance.folders.size() == 1 && !fs::is_symlink(folder / glance.folders[0], ignored)) {
    return folder_sources(folder / glance.folders[0], request, kind);
  }
  throw InputError(fmt::format("{}: the folder holds no {}", folder.string(),
                               kind == DataKind::images ? "images or other data" : "tables"));
}

}  // namespace

Sources find_sources(const SetRequest& request, DataKind kind) {
  if (request.paths.empty()) throw InputError(fmt::format("there is no {} data", request.split));
  Sources sources;
  Names origins;
  for (const fs::path& path : without_litter(request.paths)) {
    const fs::file_status status = data_status(path, request.split);
    Sources found{.all = {{SourceKind::text, path}}, .origin = shown_path(path)};
    if (fs::is_directory(status)) found = folder_sources(path, request, kind);
    if (fs::is_regular_file(status)) found = file_sources(path, request.split);
    for (Source& source : found.all) sources.all.push_back(std::move(source));
    origins.push_back(std::move(found.origin));
  }
  sources.origin = short_listing(std::move(origins));
  return sources;
}

bool is_named_as_labels(const Source& array) {
  return std::ranges::any_of(words_of_name(array.short_name()), [](const std::string& word) {
    return is_one_of(word, kLabelArrayWords);
  });
}

std::optional<Source> labels_beside(const Source& array) {
  const fs::path folder = array.path.parent_path();
  std::vector<Source> found = array.member.empty()
                                  ? arrays_among(folder, glance_at(folder / ".").files)
                                  : arrays_within(array.path);
  std::erase_if(found, [&](const Source& other) {
    return !is_named_as_labels(other) || shared_words(other) != shared_words(array);
  });
  if (found.size() > 1) {
    throw InputError(fmt::format("{}: both {} and {} could hold its labels; list one after it",
                                 array.name(), found[0].short_name(), found[1].short_name()));
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

}  // namespace covey::io
