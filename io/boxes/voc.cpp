// Reads Pascal VOC: an XML file for each picture, and lists of the pictures in each split.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <new>
#include <pugixml.hpp>
#include <set>

#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/data_paths.h"
#include "io/limits.h"
#include "io/line_reader.h"
#include "io/numbers.h"
#include "io/sets/folders.h"
#include "io/sets/services.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

std::string_view without_folder(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);  // npos + 1 is 0.
}

/// Finds files by a name that may lack their folder or their ending, or differ in letter case.
class StemIndex {
 public:
  explicit StemIndex(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t i = 0; i < names_.size(); ++i) by_stem_[key(names_[i])].push_back(i);
  }

  const std::vector<std::string>& names() const { return names_; }

  /// The files that match best: none, one, or several that match alike.
  std::vector<std::string> find(std::string_view name) const {
    std::vector<std::string> found;
    const auto bucket = by_stem_.find(key(name));
    if (bucket == by_stem_.end()) return found;
    for (const std::size_t i : bucket->second) found.push_back(names_[i]);
    for (const auto part : {without_ending, without_folder}) {
      prefer(found,
             [&](std::string_view one) { return normalized(part(one)) == normalized(part(name)); });
    }
    return found;
  }

  template <typename Test>
  static void prefer(std::vector<std::string>& found, const Test& test) {
    if (std::ranges::any_of(found, test)) std::erase_if(found, std::not_fn(test));
  }

 private:
  static std::string key(std::string_view name) {
    return lower_case(normalized(without_ending(without_folder(name))));
  }

  std::vector<std::string> names_;
  std::map<std::string, std::vector<std::size_t>> by_stem_;
};

struct DepthCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    return depth() < kMaxNesting || node.type() != pugi::node_element;
  }
};

class VocFile {
 public:
  VocFile(const fs::path& file, DecimalMark mark)
      : name_(file.string()), text_(read_text(file, kMaxXmlBytes)), numbers_(name_, mark) {
    for (std::size_t i = 0; i < text_.size(); ++i) {
      if (text_[i] == '\n') line_ends_.push_back(static_cast<std::int32_t>(i));
    }
    // The text is UTF-8 by now, whatever it declares. pugixml does not recurse, and expands no
    // entity that the file defines.
    const pugi::xml_parse_result result = document_.load_buffer_inplace(
        text_.data(), text_.size(), pugi::parse_default | pugi::parse_trim_pcdata,
        pugi::encoding_utf8);
    if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (!result) {
      throw InputError(fmt::format("{}:{}: this is not sound XML: {}", name_,
                                   line_at(result.offset), lower_case(result.description())));
    }
    if (DepthCheck check; !document_.traverse(check)) {
      throw InputError(fmt::format("{}: the XML is nested more than {} deep, which is the limit",
                                   name_, kMaxNesting));
    }
    if (lower_case(root().name()) != "annotation") {
      fail(root(), fmt::format("Pascal VOC's files hold an <annotation>, but this holds <{}>",
                               printable(root().name())));
    }
  }

  std::string_view filename() const { return child(root(), "filename").text().get(); }

  ImageSize stated_size() const {
    const pugi::xml_node size = child(root(), "size");
    return {child(size, "height").text().as_int(), child(size, "width").text().as_int()};
  }

  std::vector<GivenBox> boxes() {
    std::vector<GivenBox> boxes;
    // Some tools gather the objects in one element. The parts of a person are no objects.
    for (const pugi::xml_node parent : {root(), child(root(), "objects")}) {
      for (const pugi::xml_node node : parent.children()) {
        if (lower_case(node.name()) == "object") boxes.push_back(box_of(node));
      }
    }
    numbers_.finish();
    return boxes;
  }

 private:
  pugi::xml_node root() const { return document_.document_element(); }

  static pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([&](pugi::xml_node node) { return lower_case(node.name()) == name; });
  }

  std::int64_t line_at(std::ptrdiff_t offset) const {
    return 1 + (std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }

  [[noreturn]] void fail(pugi::xml_node node, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", name_, line_at(node.offset_debug()), cause));
  }

  pugi::xml_node required(pugi::xml_node parent, std::string_view name) const {
    const pugi::xml_node node = child(parent, name);
    if (!node.first_child()) fail(parent, fmt::format("<{}> has no <{}>", parent.name(), name));
    return node;
  }

  double number(pugi::xml_node node) {
    const std::optional<double> value =
        numbers_.read(trim(node.text().get()), line_at(node.offset_debug()));
    if (value) return *value;
    fail(node,
         fmt::format("<{}> is {}; expected a number", node.name(), excerpt(node.text().get())));
  }

  GivenBox box_of(pugi::xml_node object) {
    const pugi::xml_node corners = required(object, "bndbox");
    const pugi::xml_node difficult = child(object, "difficult");
    const bool is_stated =
        difficult.first_child() && lower_case(difficult.text().get()) != "unspecified";
    GivenBox box{.left = number(required(corners, "xmin")),
                 .top = number(required(corners, "ymin")),
                 .right = number(required(corners, "xmax")),
                 .bottom = number(required(corners, "ymax")),
                 .class_name = std::string(trim(required(object, "name").text().get())),
                 .difficult = is_stated && number(difficult) != 0,
                 .line = line_at(object.offset_debug())};
    // Corners that meet are a slip of the mouse, and are left without an area.
    if (box.right <= box.left || box.bottom <= box.top) return box;
    if (box.right + box.bottom < 2) {
      fail(corners, "the corners are fractions of the image; Pascal VOC gives them in pixels");
    }
    // VOC counts pixels from 1 and includes the last. Many tools write 0 for the first all the
    // same.
    for (double* start : {&box.left, &box.top})
      *start = *start < 0 ? *start : std::max(*start - 1, 0.0);
    return box;
  }

  std::string name_;
  std::string text_;  ///< The document lies in it.
  std::vector<std::int32_t> line_ends_;
  NumberReader numbers_;
  pugi::xml_document document_;
};

[[noreturn]] void refuse_namesakes(const std::string& place,
                                   const std::vector<std::string>& found) {
  throw InputError(fmt::format("{}: both {} and {} could be meant; rename or remove one", place,
                               printable(found[0]), printable(found[1])));
}

/// The files that a list of ImageSets names, each once. `what` describes one for an error.
std::vector<std::string> listed_files(const fs::path& list, const StemIndex& index,
                                      std::string_view what) {
  std::vector<std::string> files;
  std::set<std::string> seen;
  for (const ListedName& listed : read_name_list(list)) {
    const std::string_view name = listed.text;
    const std::string place = fmt::format("{}:{}", list.string(), listed.line);
    std::vector<std::string> found = index.find(name);
    // The list for one class follows each name with 1, 0 or -1.
    if (found.empty()) found = index.find(trim(name.substr(0, name.find_last_of(" \t"))));
    // A list that `ls` made has the system's own files too, perhaps without their endings.
    const bool is_no_picture = name.starts_with('#') || is_hidden(name) || name == "Thumbs";
    if (found.empty() && is_no_picture) continue;
    if (found.empty())
      throw InputError(fmt::format("{}: {} has no {}", place, excerpt(name), what));
    if (found.size() > 1) refuse_namesakes(place, found);
    if (seen.insert(found[0]).second) files.push_back(found[0]);
  }
  if (files.empty()) throw InputError(list.string() + ": the list is empty");
  return files;
}

/// The file's own name is trusted before its <filename>, which goes stale when files are renamed.
LabelledPicture read_voc_picture(const VocFolders& folders, const std::string& annotation,
                                 const StemIndex& pictures, DecimalMark mark) {
  VocFile file(folders.annotations / annotation, mark);
  const std::string_view stated = without_folder(file.filename());
  LabelledPicture picture{.name = std::string(without_ending(annotation)),
                          .labels = (folders.annotations / annotation).string(),
                          .stated = file.stated_size(),
                          .boxes = file.boxes()};
  std::vector<std::string> found = pictures.find(annotation);
  if (found.empty()) found = pictures.find(picture.name);  // As for a.jpg.xml.
  if (found.empty()) found = pictures.find(stated);
  StemIndex::prefer(found, [&](std::string_view one) { return without_folder(one) == stated; });
  if (found.size() > 1) refuse_namesakes(picture.labels, found);
  if (found.empty()) return picture;
  picture.name = found[0];
  picture.file = folders.pictures / found[0];
  return picture;
}

/// A stale <filename> must not lend a missing picture's boxes to another.
void disown_borrowed_pictures(std::vector<LabelledPicture>& pictures, const StemIndex& annotations,
                              const fs::path& folder) {
  std::set<fs::path> borrowed;
  for (LabelledPicture& picture : pictures) {
    if (picture.file.empty()) continue;
    const std::vector<std::string> owners = annotations.find(picture.name);
    const auto is_own = [&](const std::string& owner) { return folder / owner == picture.labels; };
    if (owners.empty() ? borrowed.insert(picture.file).second
                       : std::ranges::any_of(owners, is_own)) {
      continue;
    }
    picture.file.clear();
    picture.name = without_ending(without_folder(picture.labels));
  }
}

void warn_of_unannotated(const Labels& labels, const StemIndex& pictures, const fs::path& folder,
                         const Services& services) {
  std::set<std::string> left_out(pictures.names().begin(), pictures.names().end());
  for (const LabelledPicture& picture : labels.pictures) left_out.erase(picture.name);
  if (left_out.empty()) return;
  services.warn(fmt::format(
      "{}: left out {} without an XML file, such as {}; one that shows nothing needs a file with "
      "no <object>",
      folder.string(), count_of(std::ssize(left_out), "image"), excerpt(*left_out.begin())));
}

}  // namespace

Labels read_voc(const VocFolders& folders, const fs::path& list, const LabelQuery& query) {
  Labels labels{.format = "Pascal VOC"};
  const StemIndex pictures(find_pictures(folders.pictures, query.services).readable);
  if (!query.set.targets) {
    for (const std::string& name :
         list.empty() ? pictures.names()
                      : listed_files(list, pictures, "image in " + folders.pictures.string())) {
      labels.pictures.push_back({.file = folders.pictures / name, .name = name});
    }
    return labels;
  }

  const StemIndex annotations(files_below(folders.annotations, ".xml"));
  const std::vector<std::string> names =
      list.empty() ? annotations.names()
                   : listed_files(list, annotations, "XML file in " + folders.annotations.string());
  labels.pictures.resize(names.size());
  for_pieces(query.services, "scan", std::ssize(names), [&](std::int64_t row, std::int64_t end) {
    for (; row < end; ++row) {
      labels.pictures[row] =
          read_voc_picture(folders, names[row], pictures, query.set.format.decimal);
    }
  });
  disown_borrowed_pictures(labels.pictures, annotations, folders.annotations);
  if (list.empty()) warn_of_unannotated(labels, pictures, folders.pictures, query.services);
  return labels;
}

}  // namespace covey::io
