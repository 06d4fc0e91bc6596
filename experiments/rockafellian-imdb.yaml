name: rockafellian-imdb
description: >
  Table 4 and Figure 2 of Royset, Chen and Eckstrand, at full size: DistilBERT with LoRA on IMDB, for 30 rounds of
  10 epochs. It needs a GPU, and the paper reports 16 hours for one trial. The paper gives no step, batch size or
  text length, so those are ours.
data: imdb
corrupt: uniform:0.4
axes:
  corrupt.share: [0.4, 0.3, 0.2, 0.1, 0.05, 0]
methods: [unweighted, rockafellian]
settings:
  learner: distilbert
  base: distilbert/distilbert-base-uncased
  rank: 4
  max_tokens: 512
  rounds: 30
  epochs: 10
  step: 1e-4
  batch: 16
  theta: 0.4
  mu: 0.5
  freed: least
report: {metrics: [accuracy]}
