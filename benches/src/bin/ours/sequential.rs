//! Pipelines that handle one value at a time.

use std::hint::black_box;

use flowline::prelude::*;

use benches::suite::Suite;
use benches::workloads::operators::*;
use benches::workloads::scrabble::*;
use benches::workloads::{keep, mix, step};

pub fn register(suite: &mut Suite) {
    register!(suite: chain, chain_async, generator, nested_generators, boxed_chain, short_flows, flat_map_concat, scrabble);
}

async fn chain(n: u64) -> u64 {
    from_iter(0..n).map(mix).filter(keep).map(mix).fold(0, step).await
}

async fn chain_async(n: u64) -> u64 {
    from_iter(0..n).map_async(mix_async).filter(keep).map_async(mix_async).fold(0, step).await
}

fn counting(n: u64) -> impl Flow<Item = u64, Error = Never> {
    flow(async move |mut out| {
        for i in 0..n {
            out.emit(i).await;
        }
    })
}

async fn generator(n: u64) -> u64 {
    counting(n).map(mix).filter(keep).map(mix).fold(0, step).await
}

async fn nested_generators(n: u64) -> u64 {
    fn stage(upstream: impl Flow<Item = u64, Error = Never>) -> impl Flow<Item = u64, Error = Never> {
        flow(async move |mut out| upstream.collect(async |x| out.emit(mix(x)).await).await)
    }
    stage(stage(stage(stage(stage(counting(n)))))).fold(0, step).await
}

async fn boxed_chain(n: u64) -> u64 {
    let mut items = from_iter(0..n).boxed();
    for _ in 0..STAGES {
        items = black_box(items).map(mix).boxed();
    }
    black_box(items).fold(0, step).await
}

async fn short_flows(n: u64) -> u64 {
    let mut acc = 0;
    for i in 0..n {
        acc = flow_of(three_items(i)).map(mix).filter(keep).map(mix).fold(acc, step).await;
    }
    acc
}

async fn flat_map_concat(n: u64) -> u64 {
    let (outer, inner) = pieces(n, 10);
    from_iter(outer).flat_map_concat(|i| from_iter(inner(i))).map(mix).fold(0, step).await
}

async fn scrabble(_: u64) -> u64 {
    play(&CORPUS).await
}

fn entries(word: &str) -> impl Flow<Item = Entry, Error = Never> {
    let histogram = async {
        let mut histogram = [0; 26];
        from_iter(letters(word)).fold(&mut histogram, count_letter).await;
        histogram
    };
    from_future(histogram)
        .flat_map_concat(|histogram| from_iter(0..26).map(move |letter| entry(&histogram, letter)).filter(used))
}

async fn playable(word: &str) -> bool {
    entries(word).map(blanks).fold(0, |a, b| a + b).await <= 2
}

async fn score(word: &str) -> u32 {
    let (head, tail) = halves(word);
    let base = entries(word).map(points).fold(0, |a, b| a + b).await;
    let all = from_iter(letters(head)).concat(from_iter(letters(tail)));
    let bonus = all.map(|letter| POINTS[letter]).fold(0, u32::max).await;
    final_score(word, base, bonus)
}

async fn play(corpus: &Corpus) -> u64 {
    let ranking = from_iter(corpus.words.iter().map(String::as_str))
        .filter(|word| corpus.dictionary.contains(*word))
        .filter_async(async |word| playable(word).await)
        .map_async(async |word| (score(word).await, word))
        .fold(Ranking::new(), rank)
        .await;
    from_iter(ranking.into_iter().rev()).take(3).fold(0, digest).await
}
