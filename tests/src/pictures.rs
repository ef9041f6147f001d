//! Image files.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};

/// A file in `format` of a picture that is red in its top left quarter, and elsewhere blue.
pub fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let colour = |x, y| {
        if x < width / 2 && y < height / 2 {
            Rgb([255, 0, 0])
        } else {
            Rgb([0, 0, 255])
        }
    };
    let mut file = Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, colour)
        .write_to(&mut file, format)
        .expect("a format that can be written");
    file.into_inner()
}

/// A small PNG file.
pub fn dot() -> Vec<u8> {
    encoded(1, 1, ImageFormat::Png)
}

/// That file in base64.
pub fn dot_base64() -> String {
    match pi::message::Content::image(&dot()) {
        Ok(pi::message::Content::Image { data, .. }) => data.to_string(),
        other => panic!("no image: {other:?}"),
    }
}
