//! The words, letters and scores of "Shakespeare plays Scrabble".

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use super::step;

pub const WORDS: u64 = 20_000;
pub const POINTS: [u32; 26] = [1, 3, 3, 2, 1, 4, 2, 4, 1, 8, 5, 1, 3, 1, 1, 3, 10, 1, 1, 1, 1, 4, 4, 8, 4, 10];
pub const TILES: [u32; 26] = [9, 2, 2, 4, 12, 2, 3, 2, 9, 1, 1, 4, 2, 6, 8, 2, 1, 6, 4, 6, 4, 2, 2, 1, 2, 1];

pub struct Corpus {
    pub words: Vec<String>,
    pub dictionary: HashSet<String>,
}

pub static CORPUS: LazyLock<Corpus> = LazyLock::new(|| {
    let bag: Vec<char> = ('a'..='z').zip(TILES).flat_map(|(c, n)| std::iter::repeat_n(c, n as usize)).collect();
    let mut state = 1u64;
    let mut draw = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let mut corpus = Corpus { words: Vec::new(), dictionary: HashSet::new() };
    for _ in 0..WORDS {
        let word: String = (0..2 + draw(9)).map(|_| bag[draw(bag.len())]).collect();
        if draw(4) != 0 {
            corpus.dictionary.insert(word.clone());
        }
        corpus.words.push(word);
    }
    corpus
});

pub type Histogram = [u8; 26];
/// A letter (0 to 25) and how often a word uses it.
pub type Entry = (usize, u32);
pub type Ranking<'a> = BTreeMap<u32, Vec<&'a str>>;

pub fn letters(word: &str) -> impl Iterator<Item = usize> {
    word.bytes().map(|b| usize::from(b - b'a'))
}

pub fn halves(word: &str) -> (&str, &str) {
    word.split_at(word.len().min(3))
}

pub fn count_letter(histogram: &mut Histogram, letter: usize) -> &mut Histogram {
    histogram[letter] += 1;
    histogram
}

pub fn entry(histogram: &Histogram, letter: usize) -> Entry {
    (letter, histogram[letter].into())
}

pub fn used(&(_, count): &Entry) -> bool {
    count > 0
}

pub fn blanks((letter, count): Entry) -> u32 {
    count.saturating_sub(TILES[letter])
}

pub fn points((letter, count): Entry) -> u32 {
    POINTS[letter] * count.min(TILES[letter])
}

pub fn final_score(word: &str, base: u32, bonus: u32) -> u32 {
    2 * (base + bonus) + if word.len() == 7 { 50 } else { 0 }
}

pub fn rank<'a>(mut ranking: Ranking<'a>, (score, word): (u32, &'a str)) -> Ranking<'a> {
    ranking.entry(score).or_default().push(word);
    ranking
}

pub fn digest(acc: u64, (score, words): (u32, Vec<&str>)) -> u64 {
    words.iter().flat_map(|word| word.bytes()).map(u64::from).fold(step(acc, score.into()), step)
}
