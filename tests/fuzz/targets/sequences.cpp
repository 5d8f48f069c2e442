// Fuzzes the readers of sequences: FASTA and tables, plain or gzipped.
#include "io/sequences.h"

#include "../../io/fixture.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

void read_sequence_file(const Input& input) {
  const io::SequenceOptions options{
      .sequence_column = input.option(0) ? (input.option(1) ? "seq" : "2") : "",
      .target_column = input.option(2) ? (input.option(3) ? "none" : "1") : "",
      .read_targets = !input.option(4),
      .positive_label = input.option(7) ? "yes" : "",
      .format = table_format(input)};
  const io::Sequences found = io::read_sequences(put("sequences/in", input.content), options);
  check_sequences(found);
  if (!input.option(5) || input.content.starts_with("\x1F\x8B")) return;
  const io::Sequences packed = without_refusal([&] {
    return io::read_sequences(put("sequences/in", io::gzip(std::string(input.content))), options);
  });
  expect(packed.bases == found.bases && packed.targets == found.targets, "gzip changes nothing");
}

}  // namespace

Target sequences_target() {
  return {.name = "sequences",
          .forms = {{read_sequence_file,
                     {">a b\nACGT\nacnr\n\n>c\r\nUUGA\r\n", "ACGTACGTAC\nGGGTACGTAC\n",
                      "FoldID\tEventID\tseq\tBound\nA\tp1\tACGTACGTAC\t1\nB\tp2\tTTGTACGTAC\t0\n",
                      "A title\n\nname;Sequence;score\n\"a;b\";ACGTACGT;1,5\nc;ACGTACGA;2,5\n",
                      "# seq label\nACGTACGT yes\nACGTACGA no\n",
                      std::string("\xFF\xFE>\0a\0\n\0A\0C\0", 12),
                      io::gzip(">a\nAC") + io::gzip("GT\n", std::string("BC\2\0\0\0", 6))}}},
          .words =
              "ACGTACGTAC seq sequence label target bound score name id true false yes no NA "
              "> ; # @ + \" \t , \xFE\xFF \x3D\xD8 \x1F\x8B sep=; chr1"};
}

}  // namespace covey::fuzz
