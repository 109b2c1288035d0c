use tempfile::TempDir;

use super::*;

fn open(folder: &TempDir, capacity: u64) -> Cache {
    Cache::new(Blobs::in_folder(folder.path()).unwrap(), capacity)
}

fn keep(cache: &Cache, shelf: u8, key: u8, value: &[u8]) {
    cache.keep(&[shelf; 32], [(vec![key; 32], value.to_vec())]);
}

async fn get(cache: &Cache, shelf: u8, key: u8) -> Vec<u8> {
    cache.look_up(&[shelf; 32], &[vec![key; 32]]).await.remove(0)
}

async fn segments(cache: &Cache) -> Vec<String> {
    cache.blobs.list().await.unwrap().into_iter().map(|blob| blob.location.to_string()).collect()
}

#[tokio::test]
async fn a_later_process_finds_the_latest_value_of_each_key_on_its_own_shelf() {
    let folder = TempDir::new().unwrap();
    let first = open(&folder, 1 << 20);
    for (key, value) in [(1, "old"), (2, "forgotten"), (3, "kept"), (1, "new"), (2, "")] {
        keep(&first, 0, key, value.as_bytes());
        first.save().await.unwrap();
    }
    let second = open(&folder, 1 << 20);
    keep(&second, 0, 4, b"before loading");
    for (shelf, key, value) in [(0, 1, "new"), (0, 2, ""), (0, 3, "kept"), (0, 4, "before loading"), (1, 1, "")] {
        assert_eq!(get(&second, shelf, key).await, value.as_bytes());
    }
}

#[tokio::test]
async fn a_damaged_segment_gives_misses_and_never_its_values() {
    let folder = TempDir::new().unwrap();
    let first = open(&folder, 1 << 20);
    keep(&first, 0, 1, b"right");
    first.save().await.unwrap();
    let path = folder.path().join(&segments(&first).await[0]);
    let blob = std::fs::read(&path).unwrap();
    std::fs::write(path, [&blob[..blob.len() - 5], b"wrong"].concat()).unwrap();
    assert_eq!(get(&open(&folder, 1 << 20), 0, 1).await, b"");
}

#[tokio::test]
async fn segments_are_merged_and_lose_nothing() {
    let folder = TempDir::new().unwrap();
    let first = open(&folder, 64 << 20);
    for key in 0..100 {
        assert_eq!(get(&first, 0, key).await, b"");
        keep(&first, 0, key, &[key]);
        first.save().await.unwrap();
    }
    assert!(segments(&first).await.len() <= 33);
    let second = open(&folder, 64 << 20);
    for key in 0..100 {
        assert_eq!(get(&second, 0, key).await, [key]);
    }
}

#[tokio::test]
async fn the_shelf_longest_unused_makes_room_and_a_full_one_keeps_its_first_entries() {
    let (folder, large) = (TempDir::new().unwrap(), vec![7; 400_000]);
    let first = open(&folder, 1_000_000);
    for shelf in [0, 1, 0, 2] {
        keep(&first, shelf, 0, &large);
        first.save().await.unwrap();
    }
    for (shelf, is_kept) in [(0, true), (1, false), (2, true)] {
        assert_eq!(get(&open(&folder, 1_000_000), shelf, 0).await == large, is_kept, "shelf {shelf}");
    }
    (0..3).for_each(|key| keep(&first, 3, key, &large));
    assert!(get(&first, 3, 1).await == large && get(&first, 3, 2).await.is_empty());
}
