// Reads the data.yaml of a YOLO set with libyaml.
#include <covey/error.h>
#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <new>
#include <set>
#include <span>

#include "io/boxes/labels.h"
#include "io/boxes/places.h"
#include "io/data_paths.h"
#include "io/limits.h"
#include "io/line_reader.h"
#include "io/numbers.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

class YamlParser {
 public:
  explicit YamlParser(const std::string& text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
  }
  ~YamlParser() { yaml_parser_delete(&parser_); }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;

  yaml_parser_t* get() { return &parser_; }

 private:
  yaml_parser_t parser_{};
};

/// libyaml's time grows with the square of the depth, and of the number of anchors or tags. This
/// goes as far as the text is sound.
void check_yaml_limits(const std::string& text, const std::string& name) {
  YamlParser parser(text);
  int depth = 0;
  std::int64_t references = 0;
  for (yaml_token_t token; yaml_parser_scan(parser.get(), &token) != 0;) {
    const yaml_token_type_t type = token.type;
    const std::size_t line = token.start_mark.line + 1;
    yaml_token_delete(&token);
    const auto is = [type](auto... types) { return ((type == types) || ...); };
    if (is(YAML_STREAM_END_TOKEN)) return;
    if (is(YAML_BLOCK_END_TOKEN, YAML_FLOW_SEQUENCE_END_TOKEN, YAML_FLOW_MAPPING_END_TOKEN)) {
      depth = std::max(depth - 1, 0);
    }
    if (is(YAML_BLOCK_SEQUENCE_START_TOKEN, YAML_BLOCK_MAPPING_START_TOKEN,
           YAML_FLOW_SEQUENCE_START_TOKEN, YAML_FLOW_MAPPING_START_TOKEN) &&
        ++depth > kMaxNesting) {
      throw InputError(
          fmt::format("{}:{}: the YAML is nested more than {} deep, which is the limit", name, line,
                      kMaxNesting));
    }
    if (is(YAML_ANCHOR_TOKEN, YAML_ALIAS_TOKEN, YAML_TAG_TOKEN, YAML_TAG_DIRECTIVE_TOKEN) &&
        ++references > kMaxYamlReferences) {
      throw InputError(fmt::format(
          "{}:{}: the YAML has more than {} anchors, aliases and tags, which is the limit", name,
          line, kMaxYamlReferences));
    }
  }
}

class YamlFile {
 public:
  using Node = const yaml_node_t*;

  explicit YamlFile(const fs::path& file) : name_(file.string()) {
    const std::string text = read_text(file, kMaxYamlBytes);
    check_yaml_limits(text, name_);
    YamlParser parser(text);
    if (yaml_parser_load(parser.get(), &document_) != 0) return;
    if (parser.get()->problem == nullptr) throw std::bad_alloc();
    throw InputError(fmt::format("{}:{}: this is not sound YAML: {}", name_,
                                 parser.get()->problem_mark.line + 1, parser.get()->problem));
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
    if (node->data.scalar.length > std::size_t{kMaxNameBytes}) {
      fail(node, fmt::format("a name is longer than {} bytes, which is the limit", kMaxNameBytes));
    }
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

bool mentions_names(const fs::path& file) {
  LineReader lines(file);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (lower_case(line->substr(0, 5)) == "names") return true;
  }
  return false;
}

}  // namespace

YoloSettings read_yolo_settings(const fs::path& file) {
  YamlFile yaml(file);
  YoloSettings settings{.file = file};
  std::set<std::string> keys;
  for (const auto& [name, value] : yaml.pairs(yaml.root())) {
    const std::string key = lower_case(yaml.text(name));
    const bool is_used = key == "names" || key == "path" || !split_named(key).empty();
    if (is_used && !keys.insert(key).second) {
      yaml.fail(name, fmt::format("{} is given twice; remove one", excerpt(key)));
    }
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
      if (mentions_names(file)) files.push_back(file);
    }
  }
  if (files.empty()) return std::nullopt;
  return read_yolo_settings(choose_split(files, folder, ""));
}

}  // namespace covey::io
