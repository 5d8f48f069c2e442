// Fuzzes the readers of peaks, and of the genome that they lie in: FASTA, its index, and bgzip.
#include "../../io/image_files.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

constexpr const char* kGenome = ">chr1 a\nAACCGGTTAC\nGATCAGCTAG\ngcattn\n>chrM\nNNGATTACA\n";
constexpr const char* kGenomeIndex = "chr1\t26\t8\t10\t11\nchrM\t9\t43\t9\t10\n";
constexpr const char* kPeaks = "chr1\t8\t13\nMT\t2\t9\n";

void read_peak_files(std::string_view peaks, std::string_view genome, std::string_view index,
                     const Input& input) {
  const std::string folder = index.empty() ? "scanned/" : "indexed/";
  if (!index.empty()) put(folder + "genome.fai", index);
  const io::SequenceOptions options{.target_column = input.option(0) ? "5" : "",
                                    .read_targets = !input.option(1),
                                    .format = table_format(input),
                                    .genome = put(folder + "genome", genome),
                                    .peak_width = input.option(2) ? (input.option(3) ? 101 : 0) : 5,
                                    .skip_unreadable = input.option(4)};
  check_sequences(io::read_sequences(put(folder + "peaks", peaks), options));
}

void read_peaks(const Input& input) {
  read_peak_files(input.content, kGenome, input.option(5) ? kGenomeIndex : "", input);
}

void read_genome(const Input& input) {
  read_peak_files(kPeaks, input.part(0), input.part(1), input);
}

/// Gzip members of 20 bytes of text each, which tell their own size; the last is empty.
std::string bgzipped(std::string_view text) {
  std::string file;
  for (bool ended = false; !ended; text.remove_prefix(std::min<std::size_t>(20, text.size()))) {
    ended = text.empty();
    std::string block = io::gzip(std::string(text.substr(0, 20)), std::string("BC\2\0\0\0", 6));
    file += block.replace(16, 2, io::little_endian(std::ssize(block) - 1, 2));
  }
  return file;
}

void read_bgzipped_genome(const Input& input) {
  read_peak_files(kPeaks, bgzipped(input.part(0).substr(0, 200)), input.part(1), input);
}

}  // namespace

Target peaks_target() {
  const std::string index = std::string(kBreak) + kGenomeIndex;
  return {.name = "peaks",
          .forms = {{read_peaks,
                     {kPeaks, "track name=a\nchr1\t8\t24\ta\t41\t-\t4.9\t6.5\t4.1\t2\n",
                      "chr,start,end,abs_summit,label\nchr1,5,2e+01,10,1\n1,3,9.0,6,0\n"}},
                    {read_genome, {kGenome, kGenome + index, bgzipped(kGenome) + index}},
                    {read_bgzipped_genome, {kGenome + index}}},
          .words =
              "chr1 chrM MT track browser #chrom chromStart chromEnd seqnames start end width "
              "strand summit peak name score label length \t , ; + - . > N"};
}

}  // namespace covey::fuzz
