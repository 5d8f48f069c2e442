// Checks labels of any format against their pictures.
#include "io/boxes/boxes.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>

#include "io/boxes/labels.h"
#include "io/data_paths.h"
#include "io/sets/bytes.h"
#include "io/sets/services.h"
#include "io/sets/targets.h"
#include "io/suggest.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

/// Counts the cases of one fault, and keeps the first few for a message.
class FaultTally {
 public:
  void add(const std::string& place) {
    if (++count_ <= kShown) shown_ += "\n  " + printable(place);
  }
  std::int64_t count() const { return count_; }
  std::string places() const {
    return count_ > kShown ? fmt::format("{}\n  and {} more", shown_, count_ - kShown) : shown_;
  }

 private:
  static constexpr std::int64_t kShown = 5;
  std::int64_t count_ = 0;
  std::string shown_;
};

std::string count_of_boxes(std::int64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "box" : "boxes");
}

std::string place_of_box(const LabelledPicture& picture, const GivenBox& box) {
  if (box.line > 0) return fmt::format("{}:{} ({})", picture.labels, box.line, picture.name);
  return fmt::format("{} ({})", picture.labels, picture.name);
}

/// If different files have one name, all go by their whole paths.
void tell_namesakes_apart(std::vector<LabelledPicture>& pictures) {
  std::map<std::string, fs::path> files;
  const auto clashes = [&](const LabelledPicture& picture) {
    return files.emplace(picture.name, picture.file).first->second != picture.file;
  };
  if (std::ranges::none_of(pictures, clashes)) return;
  for (LabelledPicture& picture : pictures) {
    if (!picture.file.empty()) picture.name = picture.file;
  }
}

/// The labels of all the paths; `origin` comes to describe them.
Labels gather_labels(const LabelQuery& query, std::string& origin) {
  if (query.set.paths.empty())
    throw InputError(fmt::format("there is no {} data", query.set.split));
  Labels all;
  std::vector<std::string> origins;
  for (const fs::path& path : without_litter(query.set.paths)) {
    Labels labels = find_labels(path, query);
    std::string& text = origins.emplace_back(shown_path(path));
    if (!labels.part.empty()) {
      text = fmt::format("the {} split of {} ({}{}{})", query.set.split, path.string(),
                         labels.format, labels.format.empty() ? "" : ", ", labels.part);
    } else if (!labels.format.empty()) {
      text += fmt::format(" ({})", labels.format);
    }
    if (labels.pictures.empty()) throw InputError(text + ": there are no images");
    std::ranges::move(labels.pictures, std::back_inserter(all.pictures));
    std::ranges::move(labels.classes, std::back_inserter(all.classes));
  }
  origin = short_listing(std::move(origins));
  if (query.set.paths.size() > 1) tell_namesakes_apart(all.pictures);

  FaultTally missing;
  for (const LabelledPicture& picture : all.pictures) {
    if (picture.file.empty()) missing.add(fmt::format("{}, for {}", picture.name, picture.labels));
  }
  if (missing.count() == 0) return all;
  throw InputError(fmt::format("{}: {} of {} {} missing; restore them, or remove their labels:{}",
                               origin, missing.count(), count_of(std::ssize(all.pictures), "image"),
                               missing.count() == 1 ? "is" : "are", missing.places()));
}

/// Each picture's size; 0x0 for an unreadable one that the request lets pass.
std::vector<ImageSize> measure_pictures(const std::vector<LabelledPicture>& pictures,
                                        const BoxSet& set, const Services& services) {
  std::vector<ImageSize> sizes(pictures.size());
  std::vector<std::string> failures(pictures.size());
  for_pieces(services, "scan", std::ssize(pictures), [&](std::int64_t row, std::int64_t end) {
    for (; row < end; ++row) {
      try {
        const Bytes bytes = map_file(pictures[row].file);
        sizes[row] = image_size(std::span(bytes.data.get(), bytes.size), pictures[row].file);
      } catch (const InputError& error) {
        failures[row] = error.what();
      }
    }
  });
  FaultTally unreadable;
  for (const std::string& failure : failures) {
    if (!failure.empty()) unreadable.add(failure);
  }
  if (unreadable.count() == 0) return sizes;
  const bool goes_on = set.request.skip_unreadable && unreadable.count() < std::ssize(pictures);
  std::string_view outcome = "; set data.skip_unreadable = true to go on without";
  if (set.request.skip_unreadable)
    outcome = goes_on ? ", which data.skip_unreadable leaves out" : ", so none is left";
  const std::string message =
      fmt::format("{}: cannot read {} of {}{}:{}", set.origin, unreadable.count(),
                  count_of(std::ssize(pictures), "image"), outcome, unreadable.places());
  if (!goes_on) throw InputError(message);
  services.warn(message);
  return sizes;
}

std::string class_spelling(std::string_view name) { return printable(normalized(name)); }

/// Those that the labels list, then the others sorted: numbers by value, and names by their bytes.
std::vector<std::string> classes_of_labels(const Labels& labels) {
  std::set<std::pair<std::size_t, std::string>> used;
  for (const LabelledPicture& picture : labels.pictures) {
    for (const GivenBox& box : picture.boxes) {
      const bool is_number = std::ranges::all_of(box.class_name, is_digit);
      used.emplace(is_number ? box.class_name.size() : std::string::npos, box.class_name);
    }
  }
  std::vector<std::string> classes;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(class_spelling(name)).second) classes.push_back(class_spelling(name));
  };
  for (const std::string& name : labels.classes) add(name);
  for (const auto& [digits, name] : used) add(name);
  return classes;
}

/// Where classes are only the names that boxes bear, a slip of the hand makes a new one.
void warn_of_misspelt_classes(const BoxSet& set, const Services& services) {
  constexpr std::int64_t kManyBoxes = 20;
  std::vector<std::int64_t> counts(set.classes.size());
  for (const std::vector<TrueBox>& row : set.boxes) {
    for (const TrueBox& one : row) ++counts[one.box.label];
  }
  const std::set<std::string> twins = warn_of_twin_classes(set.classes, set.origin, services);
  std::vector<std::string> lone;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 1 && !twins.contains(set.classes[i])) lone.push_back(excerpt(set.classes[i]));
  }
  if (lone.empty() || std::ranges::max(counts) < kManyBoxes) return;
  services.warn(
      fmt::format("{}: only one box is of the class {}; if that is a misspelling, mend it",
                  set.origin, short_listing(lone)));
}

/// Brings boxes into their pictures' pixels and bounds, and counts what that changes.
class BoxChecker {
 public:
  explicit BoxChecker(const std::vector<std::string>& classes) : classes_(&classes) {
    for (const std::string& name : classes) numbers_.emplace(name, &name - classes.data());
  }

  std::vector<TrueBox> check(const LabelledPicture& picture, ImageSize size) {
    if (picture.stated.width > 0 && picture.stated.height > 0 && picture.stated != size) {
      misstated_.add(fmt::format("{} gives {} x {} pixels, but {} has {} x {}", picture.labels,
                                 picture.stated.width, picture.stated.height, picture.name,
                                 size.width, size.height));
    }
    const double width = size.width;
    const double height = size.height;
    std::vector<TrueBox> boxes;
    for (const GivenBox& given : picture.boxes) {
      double overhang = 0;
      const auto inside = [&](double edge, double side) {
        if (picture.fractions) edge *= side;
        overhang = std::max({overhang, -edge, edge - side});
        return static_cast<float>(std::clamp(edge, 0.0, side));
      };
      const Box box{inside(given.left, width), inside(given.top, height),
                    inside(given.right, width), inside(given.bottom, height),
                    class_number(picture, given)};
      if (box.width() <= 0 || box.height() <= 0) {
        const bool has_area = given.right > given.left && given.bottom > given.top;
        (has_area ? outside_ : flat_).add(place_of_box(picture, given));
        continue;
      }
      constexpr double kRounding = 0.5;
      if (overhang > kRounding) clipped_.add(place_of_box(picture, given));
      boxes.push_back({box, given.difficult, given.crowd});
    }
    return boxes;
  }

  void warn(const std::string& origin, const Services& services) const {
    const auto tell = [&](const FaultTally& tally, std::string_view verb, std::string_view fault) {
      if (tally.count() == 0) return;
      services.warn(fmt::format("{}: {} {} {}:{}", origin, verb, count_of_boxes(tally.count()),
                                fault, tally.places()));
    };
    tell(flat_, "dropped", "with no area");
    tell(outside_, "dropped", "wholly outside the image");
    tell(clipped_, "clipped", "partly outside the image");
    if (misstated_.count() == 0) return;
    services.warn(
        fmt::format("{}: the labels misstate the size of {}; the boxes are taken in the pixels of "
                    "the files, so "
                    "they are wrong if the images were resized or turned after labelling:{}",
                    origin, count_of(misstated_.count(), "image"), misstated_.places()));
  }

 private:
  int class_number(const LabelledPicture& picture, const GivenBox& box) const {
    const auto found = numbers_.find(class_spelling(box.class_name));
    if (found != numbers_.end()) return found->second;
    throw InputError(fmt::format("{}: unknown class {}; the classes of the training data are {}{}",
                                 printable(place_of_box(picture, box)), excerpt(box.class_name),
                                 short_listing(*classes_),
                                 did_you_mean(box.class_name, *classes_)));
  }

  const std::vector<std::string>* classes_;
  std::map<std::string, int> numbers_;
  FaultTally flat_;
  FaultTally outside_;
  FaultTally clipped_;
  FaultTally misstated_;
};

std::string describe_boxes(const BoxSet& set) {
  std::string text = fmt::format("{}: {}", set.origin, count_of(std::ssize(set.files), "image"));
  if (!set.request.set.targets) return text;
  std::int64_t boxes = 0;
  std::int64_t difficult = 0;
  for (const std::vector<TrueBox>& row : set.boxes) {
    boxes += std::ssize(row);
    difficult += std::ranges::count(row, true, &TrueBox::difficult);
  }
  text += " with " + count_of_boxes(boxes);
  if (!set.classes.empty()) {
    text += fmt::format(" in {} ({})", count_of(std::ssize(set.classes), "class"),
                        short_listing(set.classes));
  }
  if (difficult > 0) text += fmt::format("; {} marked difficult or as a crowd", difficult);
  const std::int64_t empty = std::ranges::count(set.boxes, std::vector<TrueBox>());
  if (empty > 0) text += fmt::format("; {} with no objects", count_of(empty, "image"));
  return text;
}

}  // namespace

BoxSet read_boxes(const BoxRequest& request, const Services& services) {
  const auto start = std::chrono::steady_clock::now();
  const LabelQuery query{request.set, request.classes, with_defaults(services)};
  BoxSet set{.classes = request.classes, .request = request};
  Labels labels = gather_labels(query, set.origin);
  if (set.classes.empty() && request.set.targets) set.classes = classes_of_labels(labels);
  const std::vector<ImageSize> sizes = measure_pictures(labels.pictures, set, query.services);
  BoxChecker checker(set.classes);
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    if (sizes[row] == ImageSize{}) continue;
    LabelledPicture& picture = labels.pictures[row];
    set.boxes.push_back(request.set.targets ? checker.check(picture, sizes[row])
                                            : std::vector<TrueBox>());
    set.files.push_back(std::move(picture.file));
    set.names.push_back(std::move(picture.name));
    set.sizes.push_back(sizes[row]);
  }
  query.services.note(describe_boxes(set));
  checker.warn(set.origin, query.services);
  if (request.classes.empty() && labels.classes.empty())
    warn_of_misspelt_classes(set, query.services);
  set.scan_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return set;
}

}  // namespace covey::io
