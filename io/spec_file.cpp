// Reads the TOML of a spec.
#include "io/spec_file.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "io/data_paths.h"
#include "io/limits.h"
#include "io/spec_text.h"
#include "io/suggest.h"
#include "io/text.h"
#include "io/text_reader.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> kSamplerNames{"grid",        "choice",       "uniform",
                                                        "log_uniform", "sqrt_uniform", "int"};
constexpr std::string_view kSamplerExample = "{ log_uniform = [1e-4, 1e-1] }";
constexpr std::string_view kAssignmentPlace = "--set";

/// The key being read, and where it stands.
struct Site {
  std::string place;
  std::string key;

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}: {}", place, printable(key), cause));
  }
};

std::vector<std::string> sampler_names() { return {kSamplerNames.begin(), kSamplerNames.end()}; }

Value to_value(const toml::node& node, const Site& site) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* text = node.as_string()) return restore_bytes(text->get());
  if (const auto* real = node.as_floating_point()) {
    if (std::isnan(real->get())) site.fail("nan is not a number that a setting can take");
    return real->get();
  }
  if (const auto* array = node.as_array()) {
    Value::List list;
    for (const toml::node& item : *array) list.push_back(to_value(item, site));
    return list;
  }
  if (node.is_table()) site.fail("a list cannot hold a table or a sampler");
  site.fail("no setting takes a date or a time; if this is text, put it in quotes");
}

void check_bounds(Sampler sampler, const Value& value, const Site& site) {
  const auto fail = [&](std::string_view need) {
    site.fail(
        fmt::format("{} needs {}, but got {}", to_string(sampler), need, format_value(value)));
  };
  const auto is_finite = [](const Value& bound) {
    return bound.is_number() && std::isfinite(bound.real());
  };
  if (!value.is_list() || value.list().size() != 2 ||
      !std::ranges::all_of(value.list(), is_finite)) {
    fail("two finite numbers, [low, high]");
  }
  const Value& low = value.list()[0];
  const Value& high = value.list()[1];
  const bool integers = low.is_integer() && high.is_integer();
  if (sampler == Sampler::integer && !integers) fail("integer bounds");
  if (integers ? low.integer() > high.integer() : low.real() > high.real()) {
    fail("the lower bound first");
  }
  if (sampler == Sampler::log_uniform && low.real() <= 0) {
    fail("bounds above 0 (the values themselves, not their logarithms)");
  }
}

SpecEntry to_sampler(const toml::table& table, const Site& site) {
  if (table.size() != 1) {
    site.fail(fmt::format("a sampler has exactly one key, as in {}, but this has {}",
                          kSamplerExample, table.size()));
  }
  const auto only = table.cbegin();
  const std::string_view name = only->first.str();
  if (!is_one_of(name, kSamplerNames)) {
    std::string advice = did_you_mean(name, sampler_names());
    if (advice.empty()) advice = "; expected " + listing(sampler_names(), "or");
    site.fail(fmt::format("unknown sampler {}{}", excerpt(name), advice));
  }
  const auto sampler =
      static_cast<Sampler>(std::ranges::find(kSamplerNames, name) - kSamplerNames.begin());
  const Value value = to_value(only->second, site);
  if (sampler != Sampler::grid && sampler != Sampler::choice) {
    check_bounds(sampler, value, site);
  } else if (!value.is_list() || value.list().empty()) {
    site.fail(fmt::format("{} needs a list of one or more values, but got {}", name,
                          format_value(value)));
  }
  return {.value = value, .sampler = sampler};
}

SpecEntry to_entry(const toml::node& node, const Site& site, const fs::path& folder) {
  const toml::table* table = node.as_table();
  SpecEntry entry = table != nullptr ? to_sampler(*table, site) : SpecEntry{to_value(node, site)};
  entry.place = site.place;
  entry.folder = folder;
  return entry;
}

/// Whether a table was meant as a sampler, be it a faulty one, and not as a group of keys.
bool means_sampler(const toml::table& table, std::string_view key) {
  const bool in_section = key.find('.') != std::string_view::npos;
  if (!table.is_inline() && !(in_section && table.size() == 1)) return false;
  if (table.empty()) return in_section;
  for (const auto& [name, node] : table) {
    if (is_one_of(name.str(), kSamplerNames)) return true;
  }
  const auto only = table.cbegin();
  if (!table.is_inline() || table.size() > 1 || !only->second.is_array()) return false;
  return in_section || !did_you_mean(only->first.str(), sampler_names()).empty();
}

struct Flattener {
  std::string_view name;
  fs::path folder;
  SpecEntries entries{};

  void add(const toml::table& table, const std::string& prefix) {
    for (const auto& [part, node] : table) {
      const Site site{.place = fmt::format("{}:{}", name, node.source().begin.line),
                      .key = prefix + restore_bytes(part.str())};
      if (std::ssize(site.key) > kMaxKeyBytes) {
        throw InputError(fmt::format("{}: the key {} is longer than the limit of {} bytes",
                                     site.place, excerpt(site.key), kMaxKeyBytes));
      }
      const toml::table* group = node.as_table();
      if (group != nullptr && !means_sampler(*group, site.key)) {
        add(*group, site.key + ".");
        continue;
      }
      const auto [entry, is_new] = entries.emplace(site.key, to_entry(node, site, folder));
      if (!is_new) site.fail(fmt::format("the key is also set at {}", entry->second.place));
    }
  }
};

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && !text.empty(); --number) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return trim(text.substr(0, text.find_first_of("\r\n")));
}

/// Forgotten quotes are the commonest fault, and the parser's own words do not point to it.
std::string_view syntax_advice(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return "";
  const std::string_view value = trim(line.substr(equals + 1, line.find('#') - equals - 1));
  if (value.empty() || value == "true" || value == "false") return "";
  if (lower_case(value) == "true" || lower_case(value) == "false") return "; write true or false";
  if (is_letter(value[0]) || value[0] == '/' || value.starts_with("./") ||
      value.starts_with("../")) {
    return "; text needs quotes";
  }
  return "";
}

/// The value of an assignment as the key "value" of a table, if it is exactly one TOML value.
std::optional<toml::table> parse_lone_value(std::string_view text, const Site& site) {
  check_toml_nesting(text, site.place);
  try {
    toml::table table = toml::parse(fmt::format("value = {}", text));
    // In a list, a comment such as that of "1#2.fa" swallows the bracket and so fails.
    if (toml::parse(fmt::format("value = [{}]", text)).size() != 1) return std::nullopt;
    const toml::node& node = table.at("value");
    if (node.is_date() || node.is_time() || node.is_date_time()) return std::nullopt;
    return table;
  } catch (const toml::parse_error&) {
    if (!text.starts_with('{')) return std::nullopt;
    site.fail(fmt::format("{} is no sampler; write one as in '{}={}', quotes included",
                          excerpt(text), printable(site.key), kSamplerExample));
  }
}

}  // namespace

std::string_view to_string(Sampler sampler) {
  return kSamplerNames.at(static_cast<std::size_t>(sampler));
}

SpecEntries parse_spec(std::string_view toml, std::string_view name, const fs::path& folder) {
  check_toml_nesting(toml, name);
  Flattener flattener{.name = name,
                      .folder = folder.empty() ? fs::current_path() : fs::absolute(folder)};
  try {
    flattener.add(toml::parse(toml), "");
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string_view line = line_of(toml, number);
    throw InputError(fmt::format("{}:{}: {} is not valid TOML ({}){}", name, number, excerpt(line),
                                 printable(error.description()), syntax_advice(line)));
  }
  return std::move(flattener.entries);
}

SpecEntries read_spec(const fs::path& file) {
  return parse_spec(read_text(file, kMaxSpecBytes), shown_path(file), home_of(file));
}

std::pair<std::string, SpecEntry> parse_assignment(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const Site site{.place = std::string(kAssignmentPlace),
                  .key = std::string(trim(assignment.substr(0, equals)))};
  if (equals == std::string_view::npos || site.key.empty()) {
    throw InputError(fmt::format("{}: expected KEY=VALUE, such as train.steps=1000, but got {}",
                                 site.place, excerpt(assignment)));
  }
  const std::string_view text = trim(assignment.substr(equals + 1));
  const fs::path folder = fs::current_path();
  SpecEntry entry{.value = std::string(text), .place = site.place, .folder = folder};
  if (const std::optional<toml::table> table = parse_lone_value(text, site)) {
    entry = to_entry(table->at("value"), site, folder);
  }
  entry.literal = text;
  return {site.key, std::move(entry)};
}

}  // namespace covey::io
