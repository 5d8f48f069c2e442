// Reads COCO's JSON: one file with the images, the categories and the boxes.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "io/boxes/json_lists.h"
#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/data_paths.h"
#include "io/limits.h"
#include "io/numbers.h"
#include "io/text.h"
#include "io/text_reader.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

constexpr auto kCocoLists =
    std::to_array<std::string_view>({"images", "annotations", "categories"});
constexpr auto kCocoKeys =
    std::to_array<std::string_view>({"id", "file_name", "width", "height", "name", "image_id",
                                     "category_id", "bbox", "iscrowd", "ignore", "difficult"});

/// Takes the entries of the three lists one at a time, since a whole file with its outlines can
/// take gigabytes.
class CocoReader {
 public:
  CocoReader(TextReader& text, const SetRequest& request)
      : name_(text.name()), numbers_(name_, request.format.decimal) {
    const auto lists = std::span(kCocoLists).first(request.targets ? kCocoLists.size() : 1);
    const std::set<std::string> found =
        read_json_lists(text, lists, kCocoKeys, [this](const JsonEntry& entry) {
          if (entry.list == "images") take_image(entry);
          if (entry.list == "categories") take_category(entry);
          if (entry.list == "annotations") take_annotation(entry);
        });
    for (const std::string_view list : lists) {
      if (found.contains(std::string(list))) continue;
      text.fail(fmt::format(
          "there is no list of \"{}\", each an object, so this is not COCO's format", list));
    }
    numbers_.finish();
  }

  Labels finish() && {
    for (Annotation& annotation : annotations_) {
      const auto refuse = [&](std::string_view key, const std::string& id, std::string_view list) {
        throw InputError(fmt::format("{}: annotations[{}] has the {} {}, which is not among the {}",
                                     name_, &annotation - annotations_.data(), key, printable(id),
                                     list));
      };
      const auto image = images_.find(annotation.image);
      if (image == images_.end()) refuse("image_id", annotation.image, "images");
      const auto category = categories_.find(annotation.category);
      if (category == categories_.end()) refuse("category_id", annotation.category, "categories");
      annotation.box.class_name = category->second;
      labels_.pictures[image->second].boxes.push_back(std::move(annotation.box));
    }
    return std::move(labels_);
  }

 private:
  struct Annotation {
    std::string image{};
    std::string category{};
    GivenBox box{};
  };

  [[noreturn]] void fail(const JsonEntry& entry, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}[{}] {}", name_, entry.list, entry.index, cause));
  }

  /// Tools write the same id as 7, 7.0 and "7".
  std::string text_at(const JsonEntry& entry, std::string_view key) const {
    const auto found = entry.scalars.find(key);
    if (found == entry.scalars.end()) fail(entry, fmt::format("has no \"{}\"", key));
    const JsonScalar& value = found->second;
    return value.is_string || !value.text.empty() ? std::string(trim(value.text))
                                                  : fmt::format("{}", value.number);
  }

  std::optional<double> as_number(const JsonScalar& value) {
    return value.is_string ? numbers_.read(trim(value.text), 0) : value.number;
  }

  double number_or_zero(const JsonEntry& entry, std::string_view key) {
    const auto found = entry.scalars.find(key);
    return found == entry.scalars.end() ? 0 : as_number(found->second).value_or(0);
  }

  void take_image(const JsonEntry& entry) {
    const std::string id = text_at(entry, "id");
    if (!images_.emplace(id, labels_.pictures.size()).second) {
      fail(entry, "repeats the id " + excerpt(id));
    }
    const auto side = [&](const char* key) {
      return static_cast<std::int32_t>(
          std::clamp<double>(number_or_zero(entry, key), 0, kMaxPixels));
    };
    if (text_at(entry, "file_name").empty()) fail(entry, "has an empty \"file_name\"");
    labels_.pictures.push_back({.name = text_at(entry, "file_name"),
                                .labels = name_,
                                .stated = {side("height"), side("width")}});
  }

  void take_category(const JsonEntry& entry) {
    const std::string id = text_at(entry, "id");
    labels_.classes.push_back(text_at(entry, "name"));
    if (labels_.classes.back().empty()) fail(entry, "has an empty \"name\"");
    if (labels_.classes.back().size() > std::size_t{kMaxNameBytes}) {
      fail(entry,
           fmt::format("has a name of more than {} bytes, which is the limit", kMaxNameBytes));
    }
    if (!categories_.emplace(id, labels_.classes.back()).second) {
      fail(entry, "repeats the id " + excerpt(id));
    }
  }

  void take_annotation(const JsonEntry& entry) {
    std::array<double, 4> numbers{};
    const auto bbox = entry.arrays.find("bbox");
    const bool is_list = bbox != entry.arrays.end() && bbox->second.size() == numbers.size();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::optional<double> number = is_list ? as_number(bbox->second[i]) : std::nullopt;
      if (!number) fail(entry, "has no \"bbox\" of four numbers: [left, top, width, height]");
      numbers[i] = *number;
    }
    const auto [left, top, width, height] = numbers;
    const bool crowd = number_or_zero(entry, "iscrowd") != 0;
    // Sets that were converted from Pascal VOC mark its difficult boxes with one of these.
    const bool difficult =
        number_or_zero(entry, "ignore") != 0 || number_or_zero(entry, "difficult") != 0;
    annotations_.push_back({.image = text_at(entry, "image_id"),
                            .category = text_at(entry, "category_id"),
                            .box = {.left = left,
                                    .top = top,
                                    .right = left + width,
                                    .bottom = top + height,
                                    .difficult = crowd || difficult,
                                    .crowd = crowd}});
  }

  std::string name_;
  NumberReader numbers_;
  Labels labels_{.format = "COCO"};
  std::map<std::string, std::size_t> images_;
  std::map<std::string, std::string> categories_;
  std::vector<Annotation> annotations_;
};

void refuse_coco_fractions(const Labels& labels, const TextReader& text) {
  double largest = 0;
  for (const LabelledPicture& picture : labels.pictures) {
    for (const GivenBox& box : picture.boxes) largest = std::max({largest, box.right, box.bottom});
  }
  if (largest == 0 || largest >= 2) return;
  text.fail("the boxes are fractions of their images; COCO gives them in pixels");
}

}  // namespace

bool resembles_coco(const fs::path& file) {
  constexpr std::int64_t kSurelyLabels = 16 * kMebibyte;
  constexpr std::string_view kSign = "\"images\"";
  TextReader text(file);
  std::string seen;
  for (std::int64_t size = 0; size < kSurelyLabels;) {
    const std::string_view block = text.next();
    if (block.empty()) return false;
    seen.erase(0, seen.size() - std::min(seen.size(), kSign.size())).append(block);
    if (seen.find(kSign) != std::string::npos) break;
    size += std::ssize(block);
  }
  return true;
}

Labels read_coco(const fs::path& file, const LabelQuery& query) {
  TextReader text(file);
  return read_coco(text, file, query);
}

Labels read_coco(TextReader& text, const fs::path& file, const LabelQuery& query) {
  Labels labels = CocoReader(text, query.set).finish();
  refuse_coco_fractions(labels, text);
  std::erase_if(labels.pictures, [](const LabelledPicture& one) { return is_litter(one.name); });
  find_named_pictures(labels.pictures, file, query.services);
  return labels;
}

}  // namespace covey::io
