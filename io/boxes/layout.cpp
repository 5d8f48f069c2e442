// Works out which format and which split a path stands for.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/data_paths.h"
#include "io/line_reader.h"
#include "io/sets/file_list.h"
#include "io/sets/folders.h"
#include "io/sets/sources.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;
using MaybeLabels = std::optional<Labels>;
using PathList = std::vector<fs::path>;

/// Notes what was taken as the split, if its name gives one.
Labels taken_as_split(Labels labels, const fs::path& part, const fs::path& folder) {
  if (!labels.part.empty() || split_in_name(own_name(part)).empty()) return labels;
  labels.part = printable(part.lexically_proximate(folder).native());
  return labels;
}

PathList split_folders(const FolderEntries& entries) {
  PathList folders = entries.folders;
  std::erase_if(folders, [](const fs::path& one) {
    std::string name = own_name(one);
    std::erase_if(name, is_digit);  // As in train2017.
    return split_named(name).empty();
  });
  return folders;
}

/// Such as train.txt and val.txt.
PathList split_lists(const FolderEntries& entries) {
  PathList lists = entries.files_ending(".txt");
  std::erase_if(lists,
                [](const fs::path& one) { return split_named(one.stem().native()).empty(); });
  return lists;
}

std::optional<VocFolders> voc_folders(const fs::path& root, const LabelQuery& query) {
  const FolderEntries entries(root);
  const fs::path pictures = entries.pictures_folder().value_or(root);
  for (const fs::path& folder : entries.folders) {
    if (names_labels_folder(own_name(folder)) && !files_below(folder, ".xml").empty()) {
      return VocFolders{folder, pictures};
    }
  }
  const bool needs_no_labels = !query.set.targets && entries.subfolder("imagesets");
  if (pictures != root && (needs_no_labels || !files_below(pictures, ".xml").empty())) {
    return VocFolders{pictures, pictures};
  }
  if (!query.set.targets || entries.files_ending(".xml").empty() ||
      (pictures == root && !entries.has_pictures))
    return std::nullopt;
  return VocFolders{root, pictures};
}

/// The file of ImageSets for the split; nothing if there are no such files.
fs::path voc_list(const FolderEntries& entries, const fs::path& root, const std::string& split) {
  const std::optional<fs::path> sets = entries.subfolder("imagesets");
  if (!sets || split.empty()) return {};
  const FolderEntries inside(FolderEntries(*sets).subfolder("main").value_or(*sets));
  PathList lists = split_lists(inside);
  const auto is_train = [](const fs::path& list) {
    return split_in_name(own_name(list)) == "train";
  };
  const std::optional<fs::path> both = inside.file("trainval.txt");
  if (both && std::ranges::none_of(lists, is_train)) lists.push_back(*both);
  if (lists.empty()) return {};
  if (both && lists == PathList{*both} && split != "train") {
    throw InputError(
        fmt::format("{}: there is no {} split here, only trainval.txt; name the one to read",
                    root.string(), split));
  }
  return choose_split(lists, root, split);
}

MaybeLabels voc_in(const fs::path& root, const FolderEntries& entries, const LabelQuery& query) {
  std::optional<VocFolders> folders = voc_folders(root, query);
  if (!folders) return std::nullopt;
  const fs::path list = voc_list(entries, root, query.set.split);
  const PathList parts = split_folders(FolderEntries(folders->annotations));
  std::string part = list.filename();
  if (list.empty() && !parts.empty() && !query.set.split.empty()) {
    folders->annotations = choose_split(parts, root, query.set.split);
    part = own_name(folders->annotations);
    folders->pictures =
        FolderEntries(folders->pictures).subfolder(lower_case(part)).value_or(folders->pictures);
  }
  Labels labels = read_voc(*folders, list, query);
  labels.part = part;
  // The pictures alone may be sorted into splits.
  const PathList sorted = split_folders(FolderEntries(folders->pictures));
  if (!part.empty() || sorted.empty() || query.set.split.empty()) return labels;
  labels.part = own_name(choose_split(sorted, root, query.set.split));
  std::erase_if(labels.pictures, [&](const LabelledPicture& picture) {
    return !picture.file.empty() && !picture.name.starts_with(labels.part + '/');
  });
  return labels;
}

/// COCO's files, or else tables of boxes, in the folder or in its annotations/.
MaybeLabels label_file_in(const fs::path& root, const FolderEntries& entries,
                          const LabelQuery& query) {
  constexpr std::size_t kMostFiles = 50;  // With more, each is about one picture.
  PathList files = entries.files;
  for (const fs::path& folder : entries.folders) {
    if (names_labels_folder(own_name(folder)))
      std::ranges::copy(FolderEntries(folder).files, std::back_inserter(files));
  }
  for (const bool is_coco : {true, false}) {
    PathList found = files;
    std::erase_if(found, [&](const fs::path& file) {
      std::string name = lower_case(file.filename().native());
      // To predict, a file serves only to tell which pictures are the split's.
      if (!query.set.targets && (query.set.split.empty() || split_in_name(name) != query.set.split))
        return true;
      if (name.ends_with(".gz")) name.resize(name.size() - 3);
      return is_coco ? !name.ends_with(".json")
                     : !name.ends_with(".csv") && !name.ends_with(".tsv");
    });
    if (found.size() > kMostFiles) continue;
    // COCO itself keeps captions and keypoints beside its boxes.
    const auto has_instances = [](const fs::path& file) {
      return own_name(file).starts_with("instances");
    };
    if (std::ranges::any_of(found, has_instances)) std::erase_if(found, std::not_fn(has_instances));
    std::erase_if(found, [&](const fs::path& file) {
      return is_coco ? !resembles_coco(file) : !resembles_box_table(file, query.set.format);
    });
    if (found.empty()) continue;
    const fs::path file = choose_split(found, root, query.set.split);
    return taken_as_split(is_coco ? read_coco(file, query) : read_box_table(file, query), file,
                          root);
  }
  return std::nullopt;
}

/// images/ beside labels/, or Darknet's lists of pictures.
MaybeLabels yolo_in(const fs::path& root, const FolderEntries& entries, const LabelQuery& query) {
  const std::optional<fs::path> pictures = entries.pictures_folder();
  PathList parts = pictures ? split_folders(FolderEntries(*pictures)) : PathList{};
  if (parts.empty()) {
    parts = split_lists(entries);
    std::erase_if(parts, [](const fs::path& list) {
      const std::vector<ListedName> names = read_name_list(list);
      return names.empty() || !is_picture_name(names.back().text);
    });
  }
  if (!parts.empty() && !query.set.split.empty()) {
    const fs::path part = choose_split(parts, root, query.set.split);
    return taken_as_split(read_yolo(part, std::nullopt, query), part, root);
  }
  if (!pictures || !entries.subfolder("labels")) return std::nullopt;
  return read_yolo(*pictures, std::nullopt, query);
}

/// For a folder within a set, such as JPEGImages or labels/train: all of that folder.
MaybeLabels set_around(const fs::path& folder, const LabelQuery& query) {
  fs::path top = folder;
  fs::path below;
  if (!split_in_name(own_name(folder)).empty()) {
    below = own_name(folder);
    top = folder_above(folder);
  }
  if (!names_pictures_folder(own_name(top)) && !names_labels_folder(own_name(top)))
    return std::nullopt;
  const fs::path root = folder_above(top);
  const auto part_of = [&](const fs::path& whole) {
    return below.empty()
               ? whole
               : FolderEntries(whole).subfolder(lower_case(below.native())).value_or(whole);
  };
  if (const std::optional<VocFolders> voc = voc_folders(root, query)) {
    return read_voc({part_of(voc->annotations), part_of(voc->pictures)}, {}, query);
  }
  const std::optional<fs::path> pictures = FolderEntries(root).pictures_folder();
  if (!pictures) return std::nullopt;
  return read_yolo(names_pictures_folder(own_name(top)) ? folder : part_of(*pictures), std::nullopt,
                   query);
}

Labels plain_pictures(const fs::path& path, const LabelQuery& query) {
  const SetRequest request{
      .paths = {path}, .split = query.set.split, .targets = false, .format = query.set.format};
  const Sources sources = find_sources(request, DataKind::images);
  for (const Source& source : sources.all) {
    if (source.kind != Source::Kind::array && source.kind != Source::Kind::cifar) continue;
    throw InputError(source.name() + ": a detector reads image files, and not arrays");
  }
  const FileList files = list_files(sources, request, query.services);
  for (const std::string& warning : files.warnings) query.services.warn(warning);
  Labels labels;
  for (std::int64_t row = 0; row < std::ssize(files.names); ++row) {
    labels.pictures.push_back({.file = files.path(row), .name = files.names[row]});
  }
  return labels;
}

Labels labels_of_folder(const fs::path& folder, const LabelQuery& query) {
  const FolderEntries entries(folder);

  if (const std::optional<YoloSettings> settings = yolo_settings_in(folder);
      settings && settings->has_splits()) {
    return read_yolo_split(*settings, query);
  }
  for (const auto reader : {voc_in, label_file_in, yolo_in}) {
    if (MaybeLabels labels = reader(folder, entries, query)) return std::move(*labels);
  }
  const PathList parts = split_folders(entries);
  // Beside bus/ and car/, train/ is a class.
  const bool is_by_class = !query.set.targets && parts.size() == 1 && entries.folders.size() > 2;
  if (!parts.empty() && !query.set.split.empty() && !is_by_class) {
    const fs::path part = choose_split(parts, folder, query.set.split);
    return taken_as_split(labels_of_folder(part, query.whole()), part, folder);
  }
  if (query.set.targets) {
    if (MaybeLabels labels = set_around(folder, query)) return std::move(*labels);
    // A table that was passed over may be the one that was meant. Its reader says what it lacks.
    const PathList tables = entries.files_ending(".csv");
    if (tables.size() == 1 && (entries.pictures_folder() ||
                               (entries.has_pictures && entries.files_ending(".txt").empty()))) {
      return read_box_table(tables[0], query);
    }
  }
  // An archive often unpacks into a folder of its own.
  std::error_code ignored;
  if (entries.folders.size() == 1 && !entries.has_pictures &&
      !fs::is_symlink(entries.folders[0], ignored)) {
    return labels_of_folder(entries.folders[0], query);
  }
  if (!query.set.targets) return plain_pictures(folder, query.whole());
  return read_yolo(folder, std::nullopt, query);
}

/// The folder that holds the ImageSets in which a list lies.
std::optional<fs::path> voc_root_of(const fs::path& list) {
  fs::path folder = folder_above(list);
  if (lower_case(own_name(folder)) != "imagesets") folder = folder_above(folder);
  if (lower_case(own_name(folder)) != "imagesets") return std::nullopt;
  return folder_above(folder);
}

Labels labels_of_file(const fs::path& file, const LabelQuery& query) {
  std::string name = lower_case(file.filename().native());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const std::string ending = ending_of(name);
  if (ending == ".json") return read_coco(file, query);
  if (ending == ".yaml" || ending == ".yml")
    return read_yolo_split(read_yolo_settings(file), query);
  if (ending == ".xml" || (is_picture_name(name) && query.set.targets)) {
    throw InputError(fmt::format(
        "{}: this is one file of a set; name the folder that holds the images and their labels",
        file.string()));
  }
  if (const std::optional<fs::path> root = voc_root_of(file)) {
    if (const std::optional<VocFolders> folders = voc_folders(*root, query))
      return read_voc(*folders, file, query);
    throw InputError(fmt::format("{}: {} has no Annotations folder with XML files", file.string(),
                                 root->string()));
  }
  if (!is_picture_name(name) && resembles_box_table(file, query.set.format))
    return read_box_table(file, query);
  if (!query.set.targets) return plain_pictures(file, query);
  return ending == ".txt" ? read_yolo(file, std::nullopt, query) : read_box_table(file, query);
}

}  // namespace

Labels find_labels(const fs::path& path, const LabelQuery& query) {
  const fs::file_status status = data_status(path, query.set.split);
  if (fs::is_directory(status)) return labels_of_folder(path, query);
  if (fs::is_regular_file(status)) return labels_of_file(path, query);
  // A pipe can be read only once.
  if (!query.set.targets) return plain_pictures(path, query);
  LineReader lines(path);
  const std::string_view start = lines.source().peek();
  const bool is_json =
      start.find('{') < start.size() && start.find('{') == start.find_first_not_of(" \t\n");
  return is_json ? read_coco(lines.source(), path, query) : read_box_table(lines, path, query);
}

}  // namespace covey::io
