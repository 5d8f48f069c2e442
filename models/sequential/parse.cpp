// Reads a layer's text: a name, then perhaps arguments in brackets, by position or as name=value.
#include <covey/error.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "models/sequential/layer.h"

namespace covey::models {
namespace {

using Kind = LayerArgument::Kind;

constexpr double kLargestNumber = 1 << 24;
constexpr std::size_t kLongestLayerText = 1000;

/// Neither spaces nor letter case mean anything.
std::string plain(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

/// Splits at each separator that is outside brackets.
std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int open = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '[') ++open;
    if (letter == ')' || letter == ']') --open;
    if (letter == separator && open == 0) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Such as `did you mean "relu"?`, or else the list of all that there are.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  const auto distance = [&](std::string_view each) { return edits_between(word, each); };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (2 * distance(nearest) <= word.size()) return fmt::format("did you mean \"{}\"?", nearest);
  return fmt::format("choose from {}", fmt::join(known, ", "));
}

const LayerType& type_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const LayerType& type : layer_types()) {
    if (type.name == name) return type;
    if (!name.empty() && type.elsewhere == name) {
      throw InputError(fmt::format("that layer is called \"{}\" here", type.name));
    }
    known.push_back(type.name);
  }
  throw InputError(fmt::format("there is no such layer; {}", suggestion(name, known)));
}

const LayerArgument& argument_named(const LayerType& type, std::string_view name) {
  std::vector<std::string_view> known;
  for (const LayerArgument& argument : type.arguments) {
    if (argument.name == name) return argument;
    known.push_back(argument.name);
  }
  throw InputError(
      fmt::format("{} has no argument \"{}\"; {}", type.name, name, suggestion(name, known)));
}

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::count:
      return "a whole number from 1 to 16777216";
    case Kind::window:
      return "a whole number of at least 1, or two such as 1x3";
    case Kind::margin:
      return "a whole number of at least 0, or two such as 0x1";
    case Kind::number:
      return "a number of at least 0";
    case Kind::share:
      return "a number of at least 0 and below 1";
    case Kind::flag:
      return "true or false";
  }
  return "";
}

bool allows(Kind kind, double number) {
  if (!(number >= 0 && number <= kLargestNumber)) return false;
  if (kind == Kind::number) return true;
  if (kind == Kind::share) return number < 1;
  return number == std::floor(number) && (number >= 1 || kind == Kind::margin);
}

/// Nothing, if the text is not of that kind. Two numbers are 1x3, [1, 3] or (1, 3).
std::vector<double> numbers_of(Kind kind, std::string_view text) {
  if (kind == Kind::flag) {
    if (text != "true" && text != "false") return {};
    return {text == "true" ? 1.0 : 0.0};
  }
  const bool bracketed = (text.starts_with('[') && text.ends_with(']')) ||
                         (text.starts_with('(') && text.ends_with(')'));
  const auto parts = bracketed ? split(text.substr(1, text.size() - 2), ',') : split(text, 'x');
  if (parts.size() > (kind == Kind::window || kind == Kind::margin ? 2U : 1U)) return {};
  std::vector<double> numbers;
  for (const std::string& part : parts) {
    double& number = numbers.emplace_back();
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), number);
    if (error != std::errc() || end != part.data() + part.size() || !allows(kind, number))
      return {};
  }
  return numbers;
}

void read_arguments(Layer& layer, std::string_view text) {
  const LayerType& type = *layer.type;
  if (type.arguments.empty()) throw InputError(fmt::format("{} takes no arguments", type.name));
  std::size_t position = 0;
  for (const std::string& part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    const bool named = equals != std::string::npos;
    if (!named && position != layer.arguments.size()) {
      throw InputError(fmt::format("\"{}\" follows a named argument, so it needs a name", part));
    }
    if (!named && position == type.arguments.size()) {
      throw InputError(fmt::format("that is too many arguments; {} takes {}", type.name, position));
    }
    const LayerArgument& argument =
        named ? argument_named(type, part.substr(0, equals)) : type.arguments[position++];
    const std::string value = named ? part.substr(equals + 1) : part;
    const std::vector<double> numbers = numbers_of(argument.kind, value);
    if (numbers.empty()) {
      throw InputError(fmt::format("{} is {}, but must be {}", argument.name,
                                   value.empty() ? "empty" : value, describe(argument.kind)));
    }
    if (!layer.arguments.emplace(argument.name, numbers).second) {
      throw InputError(fmt::format("{} is given twice", argument.name));
    }
  }
}

}  // namespace

Layer parse_layer(const std::string& text) try {
  if (text.size() > kLongestLayerText) {
    throw InputError(
        fmt::format("it is longer than the limit of {} bytes; give each layer its own "
                    "entry in the list",
                    kLongestLayerText));
  }
  const std::string call = plain(text);
  const std::size_t open = call.find('(');
  Layer layer{.text = text, .type = &type_named(call.substr(0, open))};
  if (open != std::string::npos) {
    if (!call.ends_with(')')) throw InputError("it must end with the ) that closes its arguments");
    const std::string inside = call.substr(open + 1, call.size() - open - 2);
    if (!inside.empty()) read_arguments(layer, inside);
  }
  for (const LayerArgument& argument : layer.type->arguments) {
    if (argument.required && !layer.arguments.contains(argument.name)) {
      throw InputError(fmt::format("it needs its {}, {}", argument.name, describe(argument.kind)));
    }
  }
  return layer;
} catch (const InputError& error) {
  const std::string shown = text.size() > kLongestLayerText ? text.substr(0, 40) + "..." : text;
  throw InputError(fmt::format("\"{}\": {}", shown, error.what()));
}

}  // namespace covey::models
