// The image files that folders, lists and single paths stand for, with their targets.
#include "io/sets/file_list.h"

#include <covey/error.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <iterator>
#include <thread>

#include "io/checksum.h"
#include "io/column_content.h"
#include "io/data_paths.h"
#include "io/descriptor.h"
#include "io/sets/columns.h"
#include "io/sets/folders.h"
#include "io/sets/services.h"
#include "io/sets/targets.h"
#include "io/spellings.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_without_targets(const fs::path& path) {
  throw InputError(fmt::format(
      "{}: nothing here gives the images' labels; put them in one subfolder for each class, or "
      "name a CSV file that lists each image's path and label",
      path.string()));
}

/// Takes each name's first folder as its class.
void label_by_folder(const fs::path& folder, const std::vector<std::string>& subfolders,
                     FileList& files) {
  const auto is_loose = [](const std::string& name) { return name.find('/') == std::string::npos; };
  const std::int64_t loose = std::ranges::count_if(files.names, is_loose);
  if (2 * loose > std::ssize(files.names)) refuse_without_targets(folder);
  if (loose > 0) {
    files.warnings.push_back(fmt::format("{}: left out {} in no class's folder, such as {}",
                                         folder.string(), count_of(loose, "image"),
                                         excerpt(*std::ranges::find_if(files.names, is_loose))));
    std::erase_if(files.names, is_loose);
  }
  files.targets.values.resize(files.names.size());
  std::vector<std::string> empty;
  for (const std::string& name : subfolders) {
    // '0' is the byte after '/'.
    const auto begin = std::ranges::lower_bound(files.names, name + '/');
    const auto end = std::ranges::lower_bound(files.names, name + '0');
    std::fill_n(files.targets.values.begin() + (begin - files.names.begin()), end - begin,
                static_cast<float>(files.targets.classes.size()));
    (begin == end ? empty : files.targets.classes).push_back(name);
  }
  // A class is the same in a set from a Mac, whose folders spell its accents in another way.
  std::ranges::transform(files.targets.classes, files.targets.classes.begin(), normalized);
  Targets sorted = classes_from(files.targets.classes);
  for (float& value : files.targets.values) value = sorted.values[static_cast<std::size_t>(value)];
  files.targets.classes = std::move(sorted.classes);
  if (!empty.empty()) {
    files.warnings.push_back(fmt::format("{}: a folder without images is no class: {}",
                                         folder.string(), printable(short_listing(empty))));
  }
}

FileList files_of_folder(const fs::path& folder, bool targets, const Services& services) {
  Pictures pictures = find_pictures(folder, services);
  FileList files{.names = std::move(pictures.readable)};
  if (!pictures.foreign.empty()) {
    files.warnings.push_back(fmt::format(
        "{}: left out {} in a format that covey does not read, such as {}; convert to PNG, JPEG, "
        "TIFF or BMP",
        folder.string(), count_of(std::ssize(pictures.foreign), "picture"),
        excerpt(pictures.foreign[0])));
  }
  if (files.names.empty()) {
    throw InputError(files.warnings.empty() ? folder.string() + ": the folder holds no images"
                                            : files.warnings[0]);
  }
  if (targets) label_by_folder(folder, pictures.folders, files);
  return files;
}

std::size_t list_target_column(const Sheet& sheet, std::size_t paths, const std::string& setting) {
  std::vector<std::size_t> others;
  for (std::size_t column = 0; column < sheet.header().width; ++column) {
    if (column != paths) others.push_back(column);
  }
  if (const std::optional<std::size_t> named = named_target(sheet, setting, others)) return *named;
  if (others.empty()) refuse_without_targets(sheet.lines().name());
  if (others.size() == 1) return others[0];
  std::vector<std::size_t> likely = others;
  std::erase_if(likely, [&](std::size_t column) {
    const ColumnContent content = describe_column(sheet.sample(), column);
    return content.blank || (content.distinct && is_named_as_id(sheet, column)) ||
           (column == 0 && content.counts_rows);
  });
  if (likely.size() == 1) return likely[0];
  refuse_unclear_target(sheet, others);
}

std::string joined_by_spaces(std::span<const std::string_view> cells) {
  std::string text(cells[0]);
  for (const std::string_view cell : cells.subspan(1)) text.append(" ").append(cell);
  return text;
}

/// Whether each line is one path, which the table's reader has cut at its spaces.
bool lists_paths_with_spaces(const Sheet& sheet, const fs::path& folder,
                             const Spellings& spellings) {
  return sheet.table().delimiter() == ' ' &&
         std::ranges::any_of(sheet.sample(), [&](const TableRow& row) {
           const std::vector<std::string_view> cells(row.cells.begin(), row.cells.end());
           std::error_code ignored;
           return cells.size() > 1 &&
                  fs::exists(folder / spellings.on_disk(folder, joined_by_spaces(cells)), ignored);
         });
}

FileList files_of_list(const fs::path& file, const SetRequest& request) {
  LineReader lines(file);
  TableReader table(lines);
  Sheet sheet(table, request.format, find_plain_header);
  const fs::path folder = home_of(file);
  const Spellings spellings;
  const bool whole_lines = lists_paths_with_spaces(sheet, folder, spellings);
  if (whole_lines && request.targets) refuse_without_targets(file);
  const std::optional<std::size_t> paths = whole_lines ? 0 : picture_column(sheet);
  if (!paths) {
    sheet.lines().fail_file(
        "no column holds paths of images, such as cats/1.png; a list needs one, with their "
        "endings");
  }
  std::optional<std::size_t> target;
  if (request.targets) target = list_target_column(sheet, *paths, request.target_column);

  FileList files;
  TargetCells targets;
  while (sheet.next()) {
    std::string name =
        whole_lines ? joined_by_spaces(sheet.cells()) : std::string(sheet.cell(*paths));
    if (is_litter(name)) continue;  // As in a list that `find` made.
    if (!whole_lines) sheet.check_width();
    if (name.empty()) throw InputError(sheet.place(*paths) + " is empty; remove the row");
    std::ranges::replace(name, '\\', '/');
    files.names.push_back(is_ascii(name) ? name : spellings.on_disk(folder, name).native());
    if (target) targets.add(sheet, *target);
  }
  if (files.names.empty()) lines.fail_file("the list names no images, only hidden files");
  files.warnings = sheet.warnings();
  files.targets = targets.finish();
  return files;
}

FileList files_of(const Source& source, const SetRequest& request, const Services& services) {
  if (source.kind == Source::Kind::text) return files_of_list(source.path, request);
  if (source.kind == Source::Kind::pictures) {
    return files_of_folder(source.path, request.targets, services);
  }
  if (request.targets) refuse_without_targets(source.path);
  return {.names = {source.short_name()}};
}

}  // namespace

const FileList::Base& FileList::base_of(std::int64_t row) const {
  return *std::ranges::upper_bound(bases, row, {}, &Base::end);
}

FileList list_files(const Sources& sources, const SetRequest& request, const Services& services) {
  const auto is_single = [](const Source& source) {
    return source.kind != Source::Kind::text && source.kind != Source::Kind::pictures;
  };
  // Files that are named one by one, from several folders, need those to be told apart.
  const bool lie_apart = std::ranges::any_of(sources.all, [&](const Source& source) {
    return source.path.parent_path() != sources.all.front().path.parent_path();
  });
  FileList all;
  for (const Source& source : sources.all) {
    FileList files = files_of(source, request, services);
    fs::path base = source.kind == Source::Kind::pictures ? source.path : source.path.parent_path();
    if (source.kind == Source::Kind::text) base = home_of(source.path);
    if (lie_apart && is_single(source)) {
      files.names = {source.path.string()};
      base.clear();
    }
    if (all.names.empty()) all.names.swap(files.names);
    std::ranges::move(files.names, std::back_inserter(all.names));
    std::ranges::move(files.warnings, std::back_inserter(all.warnings));
    join_targets(all.targets, std::move(files.targets), source.name());
    all.bases.push_back({base, std::ssize(all.names)});
  }
  return all;
}

std::vector<std::uint64_t> stamp_files(const FileList& files, const Services& services) {
  // A file's times come from a clock that ticks this slowly at worst.
  constexpr std::chrono::milliseconds kTick{10};
  std::atomic<bool> is_fresh = false;
  std::vector<std::uint64_t> stamps(files.names.size());
  for_pieces(services, "scan", std::ssize(stamps), [&](std::int64_t row, std::int64_t end) {
    const auto recently = (std::chrono::system_clock::now() - kTick).time_since_epoch();
    while (row < end) {
      const FileList::Base& base = files.base_of(row);
      const Descriptor folder(open((base.folder / ".").c_str(), O_PATH | O_CLOEXEC));
      for (; row < std::min(end, base.end); ++row) {
        const std::string& name = files.names[row];
        struct stat status{};  // Stays zero for a missing file, which decoding then names.
        fstatat(folder.number(), name.c_str(), &status, 0);
        // No inode: some network file systems number their files anew at each mount.
        const std::array<std::int64_t, 6> facts{status.st_size,         status.st_mtim.tv_sec,
                                                status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                                                status.st_ctim.tv_nsec, &base - files.bases.data()};
        stamps[row] =
            checksum(std::as_bytes(std::span(name)), checksum(std::as_bytes(std::span(facts))));
        if (std::chrono::seconds(facts[3]) + std::chrono::nanoseconds(facts[4]) > recently)
          is_fresh = true;
      }
    }
  });
  // A second write within the same tick would leave the stamp as it is.
  if (is_fresh) std::this_thread::sleep_for(kTick);
  return stamps;
}

}  // namespace covey::io
