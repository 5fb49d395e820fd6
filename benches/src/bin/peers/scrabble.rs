//! "Shakespeare plays Scrabble" over generated words.

use benches::suite::Suite;
use benches::workloads::scrabble::*;

use crate::common::*;

pub fn register(suite: &mut Suite) {
    suite
        .workload("scrabble")
        .peer("ref:iterator", |_| iterator::play(&CORPUS))
        .peer("futures", |_| block_on(futures_rs::play(&CORPUS)))
        .peer("futures-lite", |_| block_on(lite::play(&CORPUS)));
}

mod iterator {
    use std::iter::once_with;

    use super::*;

    fn entries(word: &str) -> impl Iterator<Item = Entry> {
        let histogram = || {
            let mut histogram = [0; 26];
            letters(word).fold(&mut histogram, count_letter);
            histogram
        };
        once_with(histogram).flat_map(|histogram| (0..26).map(move |letter| entry(&histogram, letter)).filter(used))
    }

    fn score(word: &str) -> u32 {
        let (head, tail) = halves(word);
        let base = entries(word).map(points).sum();
        let bonus = letters(head).chain(letters(tail)).map(|letter| POINTS[letter]).fold(0, u32::max);
        final_score(word, base, bonus)
    }

    pub fn play(corpus: &Corpus) -> u64 {
        let ranking = (corpus.words.iter().map(String::as_str))
            .filter(|word| corpus.dictionary.contains(*word))
            .filter(|word| entries(word).map(blanks).sum::<u32>() <= 2)
            .map(|word| (score(word), word))
            .fold(Ranking::new(), rank);
        ranking.into_iter().rev().take(3).fold(0, digest)
    }
}

mod futures_rs {
    use std::future::ready;

    use futures::stream::{Stream, StreamExt, iter, once};

    use super::*;

    fn entries(word: &str) -> impl Stream<Item = Entry> {
        let histogram = async {
            let mut histogram = [0; 26];
            iter(letters(word)).fold(&mut histogram, |histogram, letter| ready(count_letter(histogram, letter))).await;
            histogram
        };
        once(histogram)
            .flat_map(|histogram| iter(0..26).map(move |letter| entry(&histogram, letter)).filter(|e| ready(used(e))))
    }

    async fn playable(word: &str) -> bool {
        entries(word).map(blanks).fold(0, |a, b| ready(a + b)).await <= 2
    }

    async fn score(word: &str) -> u32 {
        let (head, tail) = halves(word);
        let base = entries(word).map(points).fold(0, |a, b| ready(a + b)).await;
        let all = iter(letters(head)).chain(iter(letters(tail)));
        let bonus = all.map(|letter| POINTS[letter]).fold(0, |a, b| ready(b.max(a))).await;
        final_score(word, base, bonus)
    }

    pub async fn play(corpus: &Corpus) -> u64 {
        let ranking = iter(corpus.words.iter().map(String::as_str))
            .filter(|word| ready(corpus.dictionary.contains(*word)))
            .filter(|&word| playable(word))
            .then(|word| async move { (score(word).await, word) })
            .fold(Ranking::new(), |ranking, scored| ready(rank(ranking, scored)))
            .await;
        iter(ranking.into_iter().rev()).take(3).fold(0, |acc, group| ready(digest(acc, group))).await
    }
}

mod lite {
    use futures_lite::stream::{Stream, StreamExt, iter, once_future};

    use super::*;

    fn entries(word: &str) -> impl Stream<Item = Entry> {
        let histogram = async {
            let mut histogram = [0; 26];
            iter(letters(word)).fold(&mut histogram, count_letter).await;
            histogram
        };
        once_future(histogram)
            .flat_map(|histogram| iter(0..26).map(move |letter| entry(&histogram, letter)).filter(used))
    }

    async fn playable(word: &str) -> bool {
        entries(word).map(blanks).fold(0, |a, b| a + b).await <= 2
    }

    async fn score(word: &str) -> u32 {
        let (head, tail) = halves(word);
        let base = entries(word).map(points).fold(0, |a, b| a + b).await;
        let all = iter(letters(head)).chain(iter(letters(tail)));
        let bonus = all.map(|letter| POINTS[letter]).fold(0, u32::max).await;
        final_score(word, base, bonus)
    }

    pub async fn play(corpus: &Corpus) -> u64 {
        let ranking = iter(corpus.words.iter().map(String::as_str))
            .filter(|word| corpus.dictionary.contains(*word))
            .then(|word| async move { playable(word).await.then_some(word) })
            .filter_map(|word| word)
            .then(|word| async move { (score(word).await, word) })
            .fold(Ranking::new(), rank)
            .await;
        iter(ranking.into_iter().rev()).take(3).fold(0, digest).await
    }
}
