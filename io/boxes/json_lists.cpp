// Streams the entries of the lists at the top of a JSON object.
#include "io/boxes/json_lists.h"

#include <fmt/core.h>

#include <istream>
#include <nlohmann/json.hpp>
#include <optional>
#include <streambuf>
#include <utility>

#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

class TextBuffer final : public std::streambuf {
 public:
  explicit TextBuffer(TextReader& text) : text_(&text) {}

 private:
  int_type underflow() override {
    block_ = text_->next();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

  TextReader* text_;
  std::string block_;
};

class ListVisitor final : public nlohmann::json::json_sax_t {
 public:
  ListVisitor(TextReader& text, std::span<const std::string_view> lists,
              std::span<const std::string_view> keys,
              const std::function<void(const JsonEntry&)>& take)
      : text_(&text), lists_(lists), keys_(keys), take_(&take) {}

  std::set<std::string> sound_lists() && { return std::move(sound_); }

  bool null() override { return add(std::nullopt); }
  bool binary(binary_t& /*bytes*/) override { return add(std::nullopt); }
  bool boolean(bool flag) override { return add(JsonScalar{.number = flag ? 1.0 : 0.0}); }
  bool number_integer(number_integer_t number) override { return add_integer(number); }
  bool number_unsigned(number_unsigned_t number) override { return add_integer(number); }
  bool number_float(double number, const std::string& /*text*/) override {
    return add(JsonScalar{.number = number});
  }
  bool string(std::string& text) override {
    return add(JsonScalar{.text = std::move(text), .is_string = true});
  }

  bool key(std::string& name) override {
    if (depth_ == kInFile) {
      is_wanted_list_ = is_one_of(name, lists_);
      if (is_wanted_list_ && !seen_.insert(name).second) {
        text_->fail(fmt::format("{} is given twice; remove one", excerpt(name)));
      }
      entry_ = {.list = name};
    }
    if (depth_ == kInEntry) key_ = is_wanted_list_ && is_one_of(name, keys_) ? name : "";
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == kInFile) is_wanted_list_ = false;
    if (depth_ != kInList) add(std::nullopt);
    return descend();
  }
  bool start_array(std::size_t /*size*/) override {
    if (depth_ == kInFile && is_wanted_list_) sound_.insert(entry_.list);
    if (depth_ == kInEntry && !key_.empty()) entry_.arrays[key_].clear();
    if (depth_ != kInEntry) add(std::nullopt);
    return descend();
  }
  bool end_object() override {
    if (--depth_ == kInList && is_wanted_list_) {
      (*take_)(entry_);
      entry_ = {.list = entry_.list, .index = entry_.index + 1};
      key_.clear();
    }
    return true;
  }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view cause = error.what();  // It opens with the library's code in brackets.
    text_->fail("this is not sound JSON: " + printable(cause.substr(cause.find("] ") + 2, 200)));
  }

 private:
  /// The values of `depth_`, which counts the open objects and arrays.
  static constexpr int kInFile = 1;
  static constexpr int kInList = 2;
  static constexpr int kInEntry = 3;
  static constexpr int kInArray = 4;
  static constexpr std::size_t kItemsKept = 8;

  bool descend() {
    if (++depth_ <= kMaxNesting) return true;
    text_->fail(
        fmt::format("the JSON is nested more than {} deep, which is the limit", kMaxNesting));
  }

  template <class Integer>
  bool add_integer(Integer number) {
    return key_.empty() ? add(std::nullopt)
                        : add(JsonScalar{std::to_string(number), static_cast<double>(number)});
  }

  /// Nothing stands for what is no scalar.
  bool add(std::optional<JsonScalar> scalar) {
    if (depth_ == kInList) sound_.erase(entry_.list);
    if (key_.empty()) return true;
    if (depth_ == kInEntry && scalar) entry_.scalars[key_] = std::move(*scalar);
    const auto array = entry_.arrays.find(key_);
    if (depth_ != kInArray || array == entry_.arrays.end()) return true;
    if (!scalar) {
      entry_.arrays.erase(array);
    } else if (array->second.size() < kItemsKept) {
      array->second.push_back(std::move(*scalar));
    }
    return true;
  }

  TextReader* text_;
  std::span<const std::string_view> lists_;
  std::span<const std::string_view> keys_;
  const std::function<void(const JsonEntry&)>* take_;
  std::set<std::string> seen_;
  std::set<std::string> sound_;
  int depth_ = 0;
  bool is_wanted_list_ = false;
  JsonEntry entry_;
  std::string key_;  ///< The entry's current key, if that is wanted.
};

}  // namespace

std::set<std::string> read_json_lists(TextReader& text, std::span<const std::string_view> lists,
                                      std::span<const std::string_view> keys,
                                      const std::function<void(const JsonEntry&)>& take) {
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  ListVisitor visitor(text, lists, keys, take);
  nlohmann::json::sax_parse(stream, &visitor);
  return std::move(visitor).sound_lists();
}

}  // namespace covey::io
