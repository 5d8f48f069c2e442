// Takes stretches of letters from a genome FASTA, without holding more of it than those.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io {

/// Positions count from 0, and `end` is the first that is left out. Either may lie outside.
struct Stretch {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::string letters{};  ///< Those inside the chromosome, as the file has them.
};

struct Chromosome {
  std::vector<Stretch> stretches{};
  std::string record{};  ///< Its name in the genome; empty if the genome has none.
  std::int64_t length = 0;

  std::vector<Stretch*> stretches_by_start();
};

/// What is asked of a genome, and then its answer.
class GenomeQuery {
 public:
  explicit GenomeQuery(std::filesystem::path genome) : genome_(std::move(genome)) {}

  /// The chromosome that a file of peaks calls so. The reference stays valid.
  Chromosome& chromosome(const std::string& name);

  /// For a reader that has come to a record: the chromosomes to fill from it, emptied. A record of
  /// the very name wins over one that differs by "chr", by letter case, or as M does from MT.
  std::vector<Chromosome*> claim(const std::string& record);

  /// Undoes all claims.
  void clear();

  const std::filesystem::path& genome() const { return genome_; }
  const std::vector<std::string>& first_records() const { return first_records_; }  ///< A few.

 private:
  std::filesystem::path genome_;
  /// By the name without what may differ, and then by the name itself.
  std::map<std::string, std::map<std::string, Chromosome>> chromosomes_;
  std::vector<std::string> first_records_;
};

/// Answers the query in one pass over the file. `pulse` is called often, and may throw to stop.
void scan_genome(GenomeQuery& query, const std::function<void()>& pulse);

}  // namespace covey::io
