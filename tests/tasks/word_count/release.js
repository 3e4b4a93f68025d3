RELEASES.word_count = {
  chains: (sizes) => [[["miscounted"], sizes.sentences.all]],
  means: {},
  rankable: () => true,
};
