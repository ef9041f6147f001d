//! Makes images fit for every provider. One that is refused would stay in the history and fail each
//! later request too.

use std::io::Cursor;
use std::sync::{Arc, Weak};

use anyhow::{Context as _, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use parking_lot::Mutex;

use super::Content;

/// The longest side that Anthropic takes in a request with many images. The others take at least as
/// much.
const MAX_SIDE: u32 = 2000;
/// In base64 this is 5 MiB, the most that every supported provider takes.
const MAX_SENT_BYTES: usize = 5 * 1024 * 1024 / 4 * 3;
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// More than a phone's camera or a screenshot of a long page has. A small file can claim billions.
const MAX_PIXELS: u64 = 128_000_000;

/// The data of the images that `from_file` has made, which need not be decoded again.
static FITTED: Mutex<Vec<Weak<str>>> = Mutex::new(Vec::new());

/// Whether `content` is an image that has not been through this module.
pub fn is_unchecked(content: &Content) -> bool {
    let Content::Image { data, .. } = content else {
        return false;
    };
    !FITTED
        .lock()
        .iter()
        .any(|fitted| std::ptr::addr_eq(fitted.as_ptr(), Arc::as_ptr(data)))
}

pub fn from_base64(data: &str) -> Result<Content> {
    // Four characters of base64 stand for three bytes.
    ensure_size(data.len() as u64 / 4 * 3)?;
    let data: Vec<u8> = data
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    from_file(&STANDARD.decode(data).context("its data is not base64")?)
}

pub fn ensure_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        "the image is larger than the limit of 64 MiB"
    );
    Ok(())
}

/// An image that is already fit keeps its bytes.
pub fn from_file(file: &[u8]) -> Result<Content> {
    ensure_size(file.len() as u64)?;
    let format = Content::image_type(file).and_then(ImageFormat::from_mime_type);
    let format = format.context("it is no PNG, JPEG, GIF or WebP image")?;
    let (mut picture, orientation) = crate::plain::catch_panic(|| decode(file, format))??;
    let is_small = picture.width() <= MAX_SIDE && picture.height() <= MAX_SIDE;
    // OpenAI refuses an animated GIF, and Google any GIF.
    if is_small
        && orientation == Orientation::NoTransforms
        && file.len() <= MAX_SENT_BYTES
        && format != ImageFormat::Gif
    {
        return Ok(fitted(file, format));
    }
    if !is_small {
        picture = picture.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    picture.apply_orientation(orientation);

    // PNG keeps the text of a screenshot sharp, and is too large for a photo.
    if format != ImageFormat::Jpeg {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png)?;
        if png.get_ref().len() <= MAX_SENT_BYTES {
            return Ok(fitted(png.get_ref(), ImageFormat::Png));
        }
    }
    let opaque = on_white(&picture);
    for quality in [85, 60, 30] {
        let mut jpeg = Vec::new();
        opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, quality))?;
        if jpeg.len() <= MAX_SENT_BYTES {
            return Ok(fitted(&jpeg, ImageFormat::Jpeg));
        }
    }
    bail!("the image cannot be made small enough")
}

fn decode(file: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation)> {
    const DAMAGED: &str = "the image is damaged";
    let mut decoder = ImageReader::with_format(Cursor::new(file), format)
        .into_decoder()
        .context(DAMAGED)?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        pixels <= MAX_PIXELS,
        "the image has {width} by {height} pixels, more than the limit of 128 million"
    );
    ensure!(pixels > 0, DAMAGED);
    // The JPEG decoder fills in what is missing, and providers do not.
    ensure!(
        format != ImageFormat::Jpeg || has_jpeg_end(file),
        "the image is cut short"
    );
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let picture = DynamicImage::from_decoder(decoder).context(DAMAGED)?;
    Ok((picture, orientation))
}

/// Whether the picture has its end marker. That need not end the file: a phone may append a video
/// to a photo.
fn has_jpeg_end(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const PADDING: u8 = 0xff;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

    const START_OF_IMAGE: [u8; 2] = [0xff, 0xd8];
    let mut rest = file.get(START_OF_IMAGE.len()..).unwrap_or_default();
    // Segments before the first scan are skipped whole, because one may hold a thumbnail with
    // markers of its own.
    while let [0xff, marker, high, low, ..] = rest
        && !matches!(*marker, START_OF_SCAN | PADDING)
    {
        // The length does not count the two bytes of the marker.
        let length = usize::from(u16::from_be_bytes([*high, *low]));
        rest = rest.get(2 + length..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &END_OF_IMAGE).is_some()
}

/// JPEG has no transparency, and dropping it would turn a clear background black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.to_rgb8();
    }
    let mut background =
        image::RgbaImage::from_pixel(picture.width(), picture.height(), image::Rgba([255; 4]));
    image::imageops::overlay(&mut background, &picture.to_rgba8(), 0, 0);
    DynamicImage::from(background).into_rgb8()
}

fn fitted(file: &[u8], format: ImageFormat) -> Content {
    let data: Arc<str> = STANDARD.encode(file).into();
    let mut known = FITTED.lock();
    known.retain(|other| other.strong_count() > 0);
    known.push(Arc::downgrade(&data));
    Content::Image {
        data,
        mime_type: format.to_mime_type().into(),
    }
}
