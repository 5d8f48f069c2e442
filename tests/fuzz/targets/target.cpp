// What the fuzz targets share: the form of an input, and the scratch folder.
#include "target.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "io/text.h"
#include "tests/support/support.h"

namespace covey::fuzz {
namespace {

const testing::ScratchFolder& scratch() {
  static const testing::ScratchFolder folder = [] {
    // Each input is written to a file, which takes ten times as long on a disk.
    if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 0);
    return testing::ScratchFolder();
  }();
  return folder;
}

/// Each of the first parts of a name has levels of its own.
std::string buried(std::string_view name) {
  return std::string(name.substr(0, name.find('/'))) + "/a/b/" + std::string(name);
}

}  // namespace

std::string_view Input::part(std::size_t number) const {
  std::string_view rest = content;
  for (; number > 0; --number) {
    const std::size_t end = rest.find(kBreak);
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + kBreak.size());
  }
  return rest.substr(0, rest.find(kBreak));
}

bool Target::run(std::string_view input) const {
  if (input.size() < 2) return false;
  const Form& form = forms[static_cast<unsigned char>(input[0] - '0') % forms.size()];
  try {
    form.read({.content = input.substr(2), .options = static_cast<unsigned char>(input[1])});
    return true;
  } catch (const InputError& error) {
    expect(*error.what() != '\0', "a refusal has a message");
    return false;
  }
}

std::vector<std::string> Target::seeds() const {
  std::vector<std::string> inputs;
  for (std::size_t form = 0; form < forms.size(); ++form) {
    for (const std::string& content : forms[form].seeds) {
      inputs.push_back(std::string{static_cast<char>('0' + form), '@'} + content);
    }
  }
  return inputs;
}

std::vector<std::string> Target::dictionary() const {
  // Numbers at the edges of their types, and the marks of any text file.
  return split_at(
      words + " ~~~~ 0 -1 1.5 1e-320 1e39 1e999 nan inf 2147483647 2147483648 " +
          "4294967296 9223372036854775807 18446744073709551616 \xEF\xBB\xBF \r\n \xC2\xA0",
      ' ');
}

Target target_named(std::string_view name) {
  if (name == "checkpoint") return checkpoint_target();
  if (name == "weights") return weights_target();
  if (name == "arrays") return arrays_target();
  if (name == "image") return image_target();
  if (name == "spec") return spec_target();
  if (name == "sequences") return sequences_target();
  if (name == "peaks") return peaks_target();
  if (name == "tables") return tables_target();
  if (name == "boxes") return boxes_target();
  throw std::invalid_argument("the targets are: " + std::string(kTargetNames));
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

void expect(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error("broken promise: " + std::string(promise));
}

std::filesystem::path place(std::string_view name) { return scratch() / buried(name); }

std::filesystem::path put(std::string_view name, std::string_view content) {
  return scratch().write(buried(name), content);
}

void keep_within_scratch(std::string_view text) {
  bool leaves = text.starts_with("\x1F\x8B") || text.starts_with("\xFF\xFE") ||
                text.starts_with("\xFE\xFF") || text.find('\0') != std::string_view::npos;
  for (const std::string_view sign : {"..", "&#", "\\u", "\\U", "\\x"}) {
    leaves = leaves || text.find(sign) != std::string_view::npos;
  }
  char last = ' ';
  for (const char letter : text) {
    const bool continues = io::is_letter(last) || io::is_digit(last) || last == '<';
    leaves = leaves || ((letter == '/' || letter == '\\') && !continues);
    last = letter;
  }
  if (leaves) throw InputError("the input could name a file that is not the fuzzer's");
}

}  // namespace covey::fuzz
