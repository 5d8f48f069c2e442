// A released model is text: "# deepbind 0.1", then lines of "key = numbers, with commas".
#include "models/deepbind/released.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>
#include <map>

namespace covey::models {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

/// Trimmed, and without its end: LF, CRLF or CR.
std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(line.size());
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  return trimmed(line);
}

class ReleasedFile {
 public:
  explicit ReleasedFile(const std::filesystem::path& file) : name_(file.string()) {
    const std::string content = read(file);
    std::string_view rest = content;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);  // A byte-order mark.
    if (take_line(rest) != "# deepbind 0.1")
      refuse(1, "this is not a released DeepBind model, which starts with \"# deepbind 0.1\"");
    if (content.size() > kMostMebibytes << 20) {
      refuse(0, fmt::format("it is larger than a released model's limit of {} MiB; convert it to "
                            "safetensors",
                            kMostMebibytes));
    }
    for (int number = 2; !rest.empty(); ++number) {
      const std::string_view text = take_line(rest);
      if (text.empty() || text.starts_with('#')) continue;
      const std::size_t equals = text.find('=');
      if (equals == std::string_view::npos) refuse(number, "expected \"key = values\"");
      const std::string key(trimmed(text.substr(0, equals)));
      if (!lines_.emplace(key, Line{number, parse(number, text.substr(equals + 1))}).second)
        refuse(number, key + " is given twice");
    }
  }

  const std::vector<float>& list(const std::string& key, std::int64_t count) const {
    const auto found = lines_.find(key);
    if (found == lines_.end())
      refuse(0, fmt::format("it has no line for {}; is it cut short?", key));
    const auto& [number, values] = found->second;
    if (std::ssize(values) != count)
      refuse(number, fmt::format("{} has {} values, but {} are needed", key, values.size(), count));
    return values;
  }

  std::int64_t integer(const std::string& key, int min, int max) const {
    const double value = list(key, 1).front();
    if (value < min || value > max || value != std::floor(value)) {
      refuse(lines_.at(key).number,
             fmt::format("{} is {}, but must be an integer from {} to {}", key, value, min, max));
    }
    return std::llround(value);
  }

 private:
  static constexpr std::size_t kMostMebibytes = 16;

  struct Line {
    int number;
    std::vector<float> values;
  };

  [[noreturn]] void refuse(int line, std::string_view why) const {
    throw InputError(line > 0 ? fmt::format("{}:{}: {}", name_, line, why)
                              : fmt::format("{}: {}", name_, why));
  }

  /// It stops just past the limit.
  std::string read(const std::filesystem::path& file) const {
    std::ifstream stream(file);
    if (!stream || std::filesystem::is_directory(file))
      refuse(0, "no such file, or it cannot be read");
    std::string content;
    std::array<char, 4096> block{};
    while (stream && content.size() <= kMostMebibytes << 20) {
      content.append(block.data(), stream.read(block.data(), block.size()).gcount());
    }
    return content;
  }

  std::vector<float> parse(int line, std::string_view text) const {
    std::vector<float> values;
    while (!trimmed(text).empty()) {
      const std::size_t comma = std::min(text.find(','), text.size());
      const std::string_view cell = trimmed(text.substr(0, comma));
      double value = 0;
      const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
      if (error != std::errc() || end != cell.data() + cell.size() ||
          !std::isfinite(static_cast<float>(value))) {
        refuse(line, fmt::format("value {} is \"{}\", which is not a finite number",
                                 values.size() + 1, cell.substr(0, 40)));
      }
      values.push_back(static_cast<float>(value));
      text.remove_prefix(std::min(comma + 1, text.size()));
    }
    return values;
  }

  std::string name_;
  std::map<std::string, Line> lines_;
};

/// The file has [position, base, motif].
Array motif_weights(const std::vector<float>& values, std::int64_t motifs, std::int64_t length) {
  Array array{{motifs, 4, length}};
  for (std::int64_t i = 0; i < motifs * 4 * length; ++i) {
    array.values.push_back(values[(i % length * 4 + i / length % 4) * motifs + i / (4 * length)]);
  }
  return array;
}

/// The file has [motif, pool, unit], where the model has all maxima before all means.
Array first_layer(const std::vector<float>& values, std::int64_t motifs, std::int64_t pools,
                  std::int64_t units) {
  Array array{{units, pools * motifs}};
  for (std::int64_t i = 0; i < units * pools * motifs; ++i) {
    array.values.push_back(
        values[(i % motifs * pools + i / motifs % pools) * units + i / (pools * motifs)]);
  }
  return array;
}

}  // namespace

Imported read_released_deepbind(const std::filesystem::path& file) {
  const ReleasedFile released(file);
  const std::int64_t motifs = released.integer("num_detectors", 1, 65536);
  const std::int64_t length = released.integer("detector_len", 1, 4096);
  const std::int64_t pools = 1 + released.integer("has_avg_pooling", 0, 1);
  const std::int64_t hidden = released.integer("num_hidden", 0, 65536);

  Imported model;
  model.settings = {{"model.motifs", motifs},
                    {"model.motif_length", length},
                    {"model.hidden", hidden},
                    {"model.pooling", pools == 1 ? "max" : "max+mean"},
                    {"model.strands", 1 + released.integer("reverse_complement", 0, 1)},
                    {"model.window", length * 3 / 2}};  // As the authors' scorer has it.
  model.weights["motifs.weight"] =
      motif_weights(released.list("detectors", length * 4 * motifs), motifs, length);
  model.weights["motifs.bias"] = {{motifs}, released.list("thresholds", motifs)};

  const std::string first = hidden > 0 ? "hidden" : "output";
  const std::int64_t units = hidden > 0 ? hidden : 1;
  model.weights[first + ".weight"] =
      first_layer(released.list("weights1", motifs * pools * units), motifs, pools, units);
  model.weights[first + ".bias"] = {{units}, released.list("biases1", units)};
  if (hidden > 0) {
    model.weights["output.weight"] = {{1, hidden}, released.list("weights2", hidden)};
    model.weights["output.bias"] = {{1}, released.list("biases2", 1)};
  }
  return model;
}

}  // namespace covey::models
