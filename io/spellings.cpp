// Finds a file whose name has accents, however the disk and the text that names it spell them.
#include "io/spellings.h"

#include <climits>
#include <system_error>

#include "io/unicode.h"

namespace covey::io {

namespace fs = std::filesystem;

fs::path Spellings::on_disk(const fs::path& folder, const fs::path& path) const {
  std::error_code ignored;
  if (path.native().size() > PATH_MAX || is_ascii(path.native()) ||
      fs::exists(folder / path, ignored)) {
    return path;
  }
  fs::path found;
  for (const fs::path& part : path) {
    const bool is_there = is_ascii(part.native()) || fs::exists(folder / found / part, ignored);
    found /= is_there ? part.native() : name_on_disk(folder / found, part.native());
  }
  return found;
}

std::string Spellings::name_on_disk(const fs::path& folder, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto [listed, is_new] = names_by_folder_.try_emplace(folder);
  std::map<std::string, std::string>& names = listed->second;
  if (is_new) {
    std::error_code error;
    for (fs::directory_iterator entry(folder / ".", error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string stored = entry->path().filename();
      if (!is_ascii(stored)) names.emplace(normalized(stored), stored);
    }
  }
  const auto found = names.find(normalized(name));
  return found == names.end() ? name : found->second;
}

}  // namespace covey::io
