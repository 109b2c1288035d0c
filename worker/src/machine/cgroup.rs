//! The limits of this process's control groups, of version 1 or 2. The tightest on the way up holds.
//!
//! `root` is `/`, except in tests.

use std::fs;
use std::path::{Path, PathBuf};

/// Whole cores, rounded down.
pub(super) fn cores(root: &Path) -> Option<u64> {
    let quotas = groups(root, "cpu").into_iter().filter_map(|group| {
        let [quota, period] = match numbers(&group, "cpu.max")[..] {
            [quota, period] => [quota, period],
            _ => [*numbers(&group, "cpu.cfs_quota_us").first()?, *numbers(&group, "cpu.cfs_period_us").first()?],
        };
        quota.checked_div(period)
    });
    quotas.min()
}

pub(super) fn memory(root: &Path) -> Option<u64> {
    let limits = |group: PathBuf| ["memory.max", "memory.limit_in_bytes"].map(|file| numbers(&group, file)).concat();
    groups(root, "memory").into_iter().flat_map(limits).min()
}

/// "No limit" is written `max` or `-1`, and gives none.
fn numbers(group: &Path, file: &str) -> Vec<u64> {
    let text = fs::read_to_string(group.join(file)).unwrap_or_default();
    text.split_whitespace().map_while(|number| number.parse().ok()).collect()
}

/// The folders of our groups for a controller, and of all the groups above them that are in sight.
fn groups(root: &Path, controller: &str) -> Vec<PathBuf> {
    let read = |file| String::from_utf8_lossy(&fs::read(root.join(file)).unwrap_or_default()).into_owned();
    let (memberships, mounts) = (read("proc/self/cgroup"), read("proc/self/mountinfo"));
    let lists_it = |names: &str| names.split(',').any(|name| name == controller);
    let of_mount = |line: &str| {
        let (place, system) = line.split_once(" - ")?;
        let ([_, _, _, top, point, ..], [kind, _, options, ..]) = (&fields(place)[..], &fields(system)[..]) else {
            return None;
        };
        let own = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let is_of_mount = match kind.as_str() {
                "cgroup2" => controllers.is_empty(),
                "cgroup" => lists_it(options) && lists_it(controllers),
                _ => false,
            };
            is_of_mount.then_some(Path::new(path))
        })?;
        // A container may have only its own part of the tree mounted.
        let (below, point) = (own.strip_prefix(top).ok()?, root.join(point.trim_start_matches('/')));
        Some(below.ancestors().map(|group| point.join(group)).collect::<Vec<_>>())
    };
    mounts.lines().filter_map(of_mount).flatten().collect()
}

fn fields(line: &str) -> Vec<String> {
    line.split(' ').map(|field| field.replace(r"\040", " ").replace(r"\134", r"\")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(memberships: &str, mounts: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [("proc/self/cgroup", memberships), ("proc/self/mountinfo", mounts)].iter().chain(files) {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), format!("{text}\n")).unwrap();
        }
        (cores(root.path()), memory(root.path()))
    }

    const UNIFIED: &str = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw";

    #[test]
    fn the_tightest_of_nested_version_2_groups_holds() {
        let files = [
            ("cg/pods/cpu.max", "250000 100000"),
            ("cg/pods/memory.max", "9000"),
            ("cg/pods/one/cpu.max", "800000 100000"),
            ("cg/pods/one/memory.max", "5000"),
            ("cg/pods/one/main/cpu.max", "max 100000"),
            ("cg/pods/one/main/memory.max", "max"),
            ("cg/pods/other/memory.max", "1"),
        ];
        assert_eq!(limits("0::/pods/one/main", UNIFIED, &files), (Some(2), Some(5000)));
    }

    #[test]
    fn a_container_with_its_own_namespace_finds_its_limits_at_the_top() {
        let files = [("cg/cpu.max", "400000 100000"), ("cg/memory.max", "7000")];
        assert_eq!(limits("0::/", UNIFIED, &files), (Some(4), Some(7000)));
    }

    #[test]
    fn version_1_is_read_where_only_a_part_of_its_tree_is_mounted() {
        let memberships = "5:cpuset:/\n4:memory:/docker/a b/job\n2:cpu,cpuacct:/docker/a b/job\n0::/";
        let mounts = "31 30 0:27 /docker/a\\040b /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n\
                      32 30 0:28 /docker/a\\040b /cg/memory ro - cgroup cgroup rw,memory\n\
                      33 30 0:29 / /cg/unified rw - cgroup2 cgroup2 rw";
        let files = [
            ("cg/cpu,cpuacct/cpu.cfs_quota_us", "150000"),
            ("cg/cpu,cpuacct/cpu.cfs_period_us", "50000"),
            ("cg/cpu,cpuacct/job/cpu.cfs_quota_us", "-1"),
            ("cg/cpu,cpuacct/job/cpu.cfs_period_us", "100000"),
            ("cg/memory/memory.limit_in_bytes", "9223372036854771712"),
            ("cg/memory/job/memory.limit_in_bytes", "6000"),
        ];
        assert_eq!(limits(memberships, mounts, &files), (Some(3), Some(6000)));
    }

    #[test]
    fn without_limits_or_without_groups_there_are_none() {
        assert_eq!(limits("0::/", UNIFIED, &[("cg/cpu.max", "max 100000"), ("cg/memory.max", "max")]), (None, None));
        assert_eq!(limits("", "", &[]), (None, None));
    }
}
