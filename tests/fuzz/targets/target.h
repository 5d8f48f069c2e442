// A fuzz target gives any bytes to one family of readers, and checks what they accept.
#pragma once

#include <covey/error.h>

#include <cstddef>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace covey::fuzz {

/// Parts an input that stands for several files, or for several parts of one.
inline constexpr std::string_view kBreak = "~~~~";

/// An input opens with two letters. The first picks a form, which is a way into the readers, and
/// the low bits of the second are options. So "0@" is the first form with no option set.
struct Input {
  std::string_view content{};
  unsigned options = 0;

  bool option(unsigned bit) const { return (options >> bit & 1U) != 0; }
  /// What lies between the breaks, from 0; empty beyond the last.
  std::string_view part(std::size_t number) const;
};

struct Form {
  void (*read)(const Input&);
  std::vector<std::string> seeds{};  ///< Contents that it accepts under the options "@".
};

struct Target {
  std::string name{};
  std::vector<Form> forms{};
  std::string words{};  ///< For the dictionary, parted by spaces.

  /// Whether the readers accepted the input. Any exception that leaves here is a finding.
  bool run(std::string_view input) const;
  /// Whole inputs, with their two letters.
  std::vector<std::string> seeds() const;
  std::vector<std::string> dictionary() const;
};

inline constexpr std::string_view kTargetNames =
    "checkpoint weights arrays image spec sequences peaks tables boxes";

/// Throws std::invalid_argument for an unknown name.
Target target_named(std::string_view name);

Target checkpoint_target();
Target weights_target();
Target arrays_target();
Target image_target();
Target spec_target();
Target sequences_target();
Target peaks_target();
Target tables_target();
Target boxes_target();

std::vector<std::string> split_at(std::string_view text, char separator);

/// Throws std::logic_error, which makes a finding, unless the promise holds.
void expect(bool holds, std::string_view promise);

/// For a step that must not refuse, such as reading back what covey wrote.
template <class Step>
auto without_refusal(const Step& step) try {
  return step();
} catch (const InputError& error) {
  throw std::logic_error(std::string("covey refused its own output: ") + error.what());
}

/// A place in this process's scratch folder. It lies some empty levels down, since readers look at
/// the folders above a set.
std::filesystem::path place(std::string_view name);
std::filesystem::path put(std::string_view name, std::string_view content);

/// Throws InputError for text that could name a file outside the scratch folder: by an absolute
/// path, by "..", or by either in an escape, UTF-16 or gzip.
void keep_within_scratch(std::string_view text);

}  // namespace covey::fuzz
