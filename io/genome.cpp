// Takes stretches from a genome FASTA as it streams by. A line may be a whole chromosome, so the
// text is taken in blocks and never in lines.
#include "io/genome.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/text.h"
#include "io/text_reader.h"

namespace covey::io {
namespace {

std::string plain_chromosome_name(std::string_view name) {
  std::string plain = lower_case(name);
  if (plain.starts_with("chr")) plain.erase(0, 3);
  return plain == "mt" ? "m" : plain;
}

void forget_record(Chromosome& chromosome) {
  chromosome.record.clear();
  for (Stretch& stretch : chromosome.stretches) stretch.letters.clear();
}

/// Deals a record's letters out to the stretches that they lie in.
class StretchFiller {
 public:
  explicit StretchFiller(Chromosome& chromosome)
      : chromosome_(&chromosome), waiting_(chromosome.stretches_by_start()) {
    chromosome.length = 0;
  }

  void take(std::string_view letters) {
    const std::int64_t from = chromosome_->length;
    const std::int64_t to = chromosome_->length += std::ssize(letters);
    while (next_ < waiting_.size() && waiting_[next_]->start < to)
      open_.push_back(waiting_[next_++]);
    for (Stretch* stretch : open_) {
      const std::int64_t first = std::max(stretch->start, from);
      stretch->letters += letters.substr(first - from, std::min(stretch->end, to) - first);
    }
    std::erase_if(open_, [to](const Stretch* stretch) { return stretch->end <= to; });
  }

 private:
  Chromosome* chromosome_;
  std::vector<Stretch*> waiting_;
  std::size_t next_ = 0;
  std::vector<Stretch*> open_;
};

class GenomeScanner {
 public:
  explicit GenomeScanner(GenomeQuery& query) : query_(&query) {}

  void take(std::string_view block) {
    while (!block.empty()) {
      block.remove_prefix(part_ == Part::bases ? take_bases(block) : take_remark(block));
    }
  }

  void finish() {
    take("\n");
    if (has_record_) return;
    throw InputError(
        fmt::format("{}: data.genome names a file with no records, or a pipe that was read before",
                    query_->genome().string()));
  }

 private:
  enum class Part { bases, header, comment };

  /// These two return how many bytes they have used.
  std::size_t take_bases(std::string_view text) {
    // All that needs a closer look sorts before the letters.
    const auto is_mark = [](char letter) { return static_cast<unsigned char>(letter) <= '>'; };
    auto size = static_cast<std::size_t>(std::ranges::find_if(text, is_mark) - text.begin());
    if (size == 0) {
      size = 1;
      const char mark = text.front();
      line_ += mark == '\n' ? 1 : 0;
      if (mark == '>') part_ = Part::header;
      if (mark == ';' || mark == '#') part_ = Part::comment;
      if (part_ != Part::bases || mark == '\n' || is_space(mark)) return size;
      // A gap has a position. A digit might have none, and would shift all that follow.
      if (has_record_ && mark != '-' && mark != '.' && mark != '*')
        fail(fmt::format("'{}' is not a base", printable(text.substr(0, 1))));
    }
    if (!has_record_) fail("expected a header, which opens with '>'");
    for (StretchFiller& filler : fillers_) filler.take(text.substr(0, size));
    return size;
  }

  std::size_t take_remark(std::string_view text) {
    constexpr std::size_t kLongerThanAName = 4096;
    const std::size_t size = std::min(text.find('\n'), text.size());
    remark_ += text.substr(0, std::min(size, kLongerThanAName - remark_.size()));
    if (size == text.size()) return size;
    if (std::exchange(part_, Part::bases) == Part::header) open_record(trim(remark_));
    remark_.clear();
    return size;
  }

  void open_record(std::string_view header) {
    has_record_ = true;
    fillers_.clear();
    const std::string name(header.begin(), std::ranges::find_if(header, is_space));
    for (Chromosome* chromosome : query_->claim(name)) fillers_.emplace_back(*chromosome);
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}; data.genome must name a FASTA file",
                                 query_->genome().string(), line_, cause));
  }

  GenomeQuery* query_;
  Part part_ = Part::bases;
  std::int64_t line_ = 1;
  bool has_record_ = false;
  std::string remark_;
  std::vector<StretchFiller> fillers_;
};

}  // namespace

std::vector<Stretch*> Chromosome::stretches_by_start() {
  std::vector<Stretch*> sorted;
  sorted.reserve(stretches.size());
  for (Stretch& stretch : stretches) sorted.push_back(&stretch);
  std::ranges::sort(sorted, {}, &Stretch::start);
  return sorted;
}

Chromosome& GenomeQuery::chromosome(const std::string& name) {
  return chromosomes_[plain_chromosome_name(name)][name];
}

std::vector<Chromosome*> GenomeQuery::claim(const std::string& record) {
  constexpr std::size_t kRecordsKept = 3;
  if (first_records_.size() < kRecordsKept) first_records_.push_back(record);
  const auto alike = chromosomes_.find(plain_chromosome_name(record));
  if (record.empty() || alike == chromosomes_.end()) return {};
  std::vector<Chromosome*> claimed;
  for (auto& [name, chromosome] : alike->second) {
    if (chromosome.record == record) {
      throw InputError(fmt::format("{}: two records are named {}; remove or rename one",
                                   genome_.string(), excerpt(record)));
    }
    if (!chromosome.record.empty() && name != record) continue;
    forget_record(chromosome);
    chromosome.record = record;
    claimed.push_back(&chromosome);
  }
  return claimed;
}

void GenomeQuery::clear() {
  first_records_.clear();
  for (auto& [plain, alike] : chromosomes_) {
    for (auto& [name, chromosome] : alike) forget_record(chromosome);
  }
}

void scan_genome(GenomeQuery& query, const std::function<void()>& pulse) {
  TextReader text(query.genome());
  GenomeScanner scanner(query);
  for (std::string_view block = text.next(); !block.empty(); block = text.next()) {
    scanner.take(block);
    pulse();
  }
  scanner.finish();
}

}  // namespace covey::io
