// Reads COCO's JSON: one file with the images, the categories and the boxes.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/line_reader.h"
#include "io/numbers.h"
#include "io/sets/services.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Takes the entries of the three lists one at a time, since a tree of a whole file with its
/// outlines can take gigabytes.
class CocoReader {
 public:
  CocoReader(const fs::path& file, bool wants_boxes)
      : name_(file.string()), wants_boxes_(wants_boxes) {
    try {
      const Json rest =
          Json::parse(read_text(file), [&](int depth, Json::parse_event_t event, Json& value) {
            if (depth == 1 && event == Json::parse_event_t::key) {
              list_ = value.get<std::string>();
              entry_ = 0;
            }
            if (depth != 2 || event != Json::parse_event_t::object_end) return true;
            take(value);
            ++entry_;
            return false;
          });
      for (const char* list : {"images", "annotations", "categories"}) {
        if (rest.contains(list) && rest[list].is_array() && rest[list].empty()) continue;
        if (!wants_boxes && std::string_view(list) != "images") continue;
        throw InputError(fmt::format(
            "{}: there is no list of \"{}\", each an object, so this is not COCO's format", name_,
            list));
      }
    } catch (const Json::exception& error) {
      const std::string_view text = error.what();  // It opens with the library's code in brackets.
      throw InputError(fmt::format("{}: this is not sound JSON: {}", name_,
                                   printable(text.substr(text.find("] ") + 2, 200))));
    }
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

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}[{}] {}", name_, list_, entry_, cause));
  }

  /// Tools write the same id as 7, 7.0 and "7".
  std::string text_at(const Json& entry, const char* key) const {
    const auto value = entry.find(key);
    if (value == entry.end() || !(value->is_string() || value->is_number())) {
      fail(fmt::format("has no \"{}\"", key));
    }
    if (value->is_string()) return std::string(trim(value->get_ref<const std::string&>()));
    return value->is_number_float() ? fmt::format("{}", value->get<double>()) : value->dump();
  }

  static std::optional<double> as_number(const Json& value) {
    if (value.is_string()) return parse_number(trim(value.get_ref<const std::string&>()));
    if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  }

  static double number_or_zero(const Json& entry, const char* key) {
    return entry.contains(key) ? as_number(entry[key]).value_or(0) : 0;
  }

  void take(const Json& entry) {
    if (list_ == "images") take_image(entry);
    if (list_ == "categories" && wants_boxes_) take_category(entry);
    if (list_ == "annotations" && wants_boxes_) take_annotation(entry);
  }

  void take_image(const Json& entry) {
    const std::string id = text_at(entry, "id");
    if (!images_.emplace(id, labels_.pictures.size()).second)
      fail("repeats the id " + printable(id));
    const auto side = [&](const char* key) {
      return static_cast<std::int32_t>(
          std::clamp<double>(number_or_zero(entry, key), 0, kMaxPixels));
    };
    labels_.pictures.push_back({.name = text_at(entry, "file_name"),
                                .labels = name_,
                                .stated = {side("height"), side("width")}});
  }

  void take_category(const Json& entry) {
    const std::string id = text_at(entry, "id");
    labels_.classes.push_back(text_at(entry, "name"));
    if (labels_.classes.back().empty()) fail("has an empty \"name\"");
    if (!categories_.emplace(id, labels_.classes.back()).second)
      fail("repeats the id " + printable(id));
  }

  void take_annotation(const Json& entry) {
    std::array<double, 4> numbers{};
    const auto bbox = entry.find("bbox");
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const bool is_list =
          bbox != entry.end() && bbox->is_array() && bbox->size() == numbers.size();
      const std::optional<double> number = is_list ? as_number((*bbox)[i]) : std::nullopt;
      if (!number) fail("has no \"bbox\" of four numbers: [left, top, width, height]");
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
  bool wants_boxes_;
  std::string list_;
  std::int64_t entry_ = 0;
  Labels labels_{.format = "COCO"};
  std::map<std::string, std::size_t> images_;
  std::map<std::string, std::string> categories_;
  std::vector<Annotation> annotations_;
};

void refuse_coco_fractions(const Labels& labels, const fs::path& file) {
  double largest = 0;
  for (const LabelledPicture& picture : labels.pictures) {
    for (const GivenBox& box : picture.boxes) largest = std::max({largest, box.right, box.bottom});
  }
  if (largest == 0 || largest >= 2) return;
  throw InputError(file.string() +
                   ": the boxes are fractions of their images; COCO gives them in pixels");
}

}  // namespace

bool resembles_coco(const fs::path& file) {
  constexpr std::uintmax_t kSurelyLabels = 16 << 20;
  std::error_code ignored;
  if (fs::file_size(file, ignored) > kSurelyLabels) return true;
  return read_text(file).find("\"images\"") != std::string::npos;
}

Labels read_coco(const fs::path& file, const LabelQuery& query) {
  Labels labels = CocoReader(file, query.set.targets).finish();
  refuse_coco_fractions(labels, file);
  const PictureFinder finder(file);
  std::vector<LabelledPicture>& pictures = labels.pictures;
  for_pieces(query.services, "scan", std::ssize(pictures), [&](std::int64_t row, std::int64_t end) {
    for (; row < end; ++row) pictures[row].file = finder.find(pictures[row].name);
  });
  return labels;
}

}  // namespace covey::io
