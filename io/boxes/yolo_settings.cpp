// Reads the data.yaml of a YOLO set with libyaml.
#include <covey/error.h>
#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <new>
#include <span>

#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/data_paths.h"
#include "io/line_reader.h"
#include "io/numbers.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

class YamlFile {
 public:
  using Node = const yaml_node_t*;

  explicit YamlFile(const fs::path& file) : name_(file.string()) {
    const std::string text = read_text(file);
    yaml_parser_t parser;
    if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
    const bool is_sound = yaml_parser_load(&parser, &document_) != 0;
    const char* const problem = parser.problem != nullptr ? parser.problem : "out of memory";
    const std::size_t line = parser.problem_mark.line + 1;
    yaml_parser_delete(&parser);
    if (!is_sound)
      throw InputError(fmt::format("{}:{}: this is not sound YAML: {}", name_, line, problem));
  }
  ~YamlFile() { yaml_document_delete(&document_); }
  YamlFile(const YamlFile&) = delete;
  YamlFile& operator=(const YamlFile&) = delete;

  Node root() { return yaml_document_get_root_node(&document_); }

  /// None unless the node is a mapping.
  std::vector<std::pair<Node, Node>> pairs(Node node) {
    std::vector<std::pair<Node, Node>> found;
    if (node == nullptr || node->type != YAML_MAPPING_NODE) return found;
    const auto& stack = node->data.mapping.pairs;
    for (const yaml_node_pair_t& pair : std::span(stack.start, stack.top)) {
      found.emplace_back(at(pair.key), at(pair.value));
    }
    return found;
  }

  std::string text(Node node) const {
    if (node->type != YAML_SCALAR_NODE) fail(node, "expected a name, not a list or a mapping");
    return std::string(
        trim({reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length}));
  }

  /// A list's items, or a lone text unless that is null.
  std::vector<std::string> texts(Node node) {
    std::vector<std::string> found;
    if (node->type == YAML_SEQUENCE_NODE) {
      const auto& stack = node->data.sequence.items;
      for (const int item : std::span(stack.start, stack.top)) found.push_back(text(at(item)));
    } else if (const std::string one = text(node); !one.empty() && one != "null" && one != "~") {
      found.push_back(one);
    }
    return found;
  }

  [[noreturn]] void fail(Node node, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", name_, node->start_mark.line + 1, cause));
  }

 private:
  Node at(int index) { return yaml_document_get_node(&document_, index); }

  std::string name_;
  yaml_document_t document_{};
};

/// From a list, or from a mapping of numbers to names in any order.
std::vector<std::string> yaml_class_names(YamlFile& yaml, YamlFile::Node names) {
  if (names->type != YAML_MAPPING_NODE) return yaml.texts(names);
  const auto pairs = yaml.pairs(names);
  std::vector<std::string> classes(pairs.size());
  for (const auto& [key, name] : pairs) {
    const double number = parse_number(yaml.text(key)).value_or(-1);
    if (number < 0 || number >= std::ssize(classes) ||
        !classes[static_cast<std::size_t>(number)].empty()) {
      yaml.fail(key, fmt::format("the {} names must be numbered 0 to {}, each once, but one is {}",
                                 classes.size(), classes.size() - 1, excerpt(yaml.text(key))));
    }
    classes[static_cast<std::size_t>(number)] = yaml.text(name);
  }
  return classes;
}

}  // namespace

YoloSettings read_yolo_settings(const fs::path& file) {
  YamlFile yaml(file);
  YoloSettings settings{.file = file};
  for (const auto& [name, value] : yaml.pairs(yaml.root())) {
    const std::string key = lower_case(yaml.text(name));
    if (key == "names") {
      settings.classes = yaml_class_names(yaml, value);
      if (std::ranges::count(settings.classes, "") > 0) yaml.fail(value, "a class has no name");
    }
    if (key == "kpt_shape") settings.has_keypoints = true;
    if (key == "path") settings.root = yaml.text(value);
    if (split_named(key) == "train") settings.train = yaml.texts(value);
    if (split_named(key) == "valid") settings.valid = yaml.texts(value);
    if (split_named(key) == "test") settings.test = yaml.texts(value);
  }
  return settings;
}

std::optional<YoloSettings> yolo_settings_in(const fs::path& folder) {
  const FolderEntries entries(folder);
  if (const std::optional<fs::path> usual = entries.file("data.yaml"))
    return read_yolo_settings(*usual);
  std::vector<fs::path> files;
  for (const std::string_view ending : {".yaml", ".yml"}) {
    for (const fs::path& file : entries.files_ending(ending)) {
      if (('\n' + read_text(file)).find("\nnames") != std::string::npos) files.push_back(file);
    }
  }
  if (files.empty()) return std::nullopt;
  return read_yolo_settings(choose_split(files, folder, ""));
}

}  // namespace covey::io
