//! Formats counts and times in few characters, such as `1.2k` and `3m 20s`.

use std::time::Duration;

pub fn tokens(count: u64) -> String {
    // Each range ends where rounding would give `10.0k` or `1000k`.
    match count {
        0..1000 => count.to_string(),
        1000..9950 => format!("{:.1}k", count as f64 / 1e3),
        9950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        0..999_500 => format!("{} kB", count.div_ceil(1000)),
        _ => format!("{:.1} MB", count as f64 / 1e6),
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn age(time: Duration) -> String {
    let minutes = time.as_secs() / 60;
    let hours = minutes / 60;
    let days = hours / 24;
    if hours < 2 {
        format!("{minutes} min ago")
    } else if days < 2 {
        format!("{hours} h ago")
    } else {
        format!("{days} days ago")
    }
}
