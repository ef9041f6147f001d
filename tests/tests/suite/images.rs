//! Whatever an image's source, a provider gets one that it takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{DynamicImage, GenericImageView, ImageEncoder, ImageFormat};

use crate::prelude::*;

fn decoded(content: &Content) -> DynamicImage {
    let Content::Image { data, .. } = content else {
        panic!("no image: {content:?}")
    };
    assert!(data.len() <= 5 << 20);
    image::load_from_memory(&STANDARD.decode(&**data).unwrap()).unwrap()
}

fn unchecked(file: &[u8]) -> Content {
    Content::Image {
        data: STANDARD.encode(file).into(),
        mime_type: "image/jpeg".into(),
    }
}

#[test]
fn a_tall_or_heavy_one_is_scaled_and_a_fit_one_keeps_its_bytes() -> Result<()> {
    let tall = Content::image(&pictures::encoded(90, 9000, ImageFormat::Png))?;
    assert_eq!(decoded(&tall).dimensions(), (20, 2000));

    let mut noise = vec![0; 1200 * 1200 * 3];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let mut heavy = Vec::new();
    image::codecs::png::PngEncoder::new(&mut heavy).write_image(
        &noise,
        1200,
        1200,
        image::ExtendedColorType::Rgb8,
    )?;
    assert!(heavy.len() > 4 << 20);
    assert_eq!(decoded(&Content::image(&heavy)?).dimensions(), (1200, 1200));

    assert_eq!(pictures::dot_base64(), STANDARD.encode(pictures::dot()));
    Ok(())
}

#[test]
fn a_photo_is_turned_upright() -> Result<()> {
    // An Exif segment whose one tag, the orientation, says to turn the picture a quarter clockwise.
    let exif = b"\xff\xe1\x00\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let plain = pictures::encoded(64, 32, ImageFormat::Jpeg);
    let upright = decoded(&Content::image(&[&plain[..2], exif, &plain[2..]].concat())?);
    assert_eq!(upright.dimensions(), (32, 64));
    assert!(
        upright.get_pixel(28, 4)[0] > 200,
        "the red quarter is at the top right"
    );
    Ok(())
}

#[test]
fn a_damaged_one_and_one_that_claims_too_many_pixels_are_refused() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif] {
        let file = pictures::encoded(300, 300, format);
        assert!(Content::image(&file).is_ok());
        assert_has!(
            error_of(Content::image(&file[..file.len() * 2 / 3])),
            "the image is"
        );
    }
    let mut huge = pictures::encoded(1, 1, ImageFormat::Gif);
    huge[6..10].fill(0xff);
    assert_has!(
        error_of(Content::image(&huge)),
        "more than the limit of 128 million"
    );
}

#[pi::test]
async fn prompts_tools_and_side_questions_all_pass_the_check() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let images = [
        unchecked(&pictures::encoded(4000, 40, ImageFormat::Png)),
        unchecked(b"\x89PNG\r\n\x1a\ncut"),
    ];
    let output = ToolOutput::new(images.clone());
    test.context()
        .add_tool(pi::Tool::new("look", "", move |(): (), _| {
            std::future::ready(Ok(output.clone()))
        }))?;

    let mut prompt = pi::agent::Prompt::from("look");
    prompt.images = images.to_vec();
    test.replies([call("look", json!({})), say("Seen."), say("Seen.")])
        .prompt(prompt)
        .await?;
    let mut question = pi::Question::default();
    question.messages.push(Message::user(images).into());
    test.context().ask(question).await?;

    let requests = test.requests();
    for message in [
        &requests[1].messages[0],
        &requests[1].messages[2],
        &requests[2].messages[0],
    ] {
        let [.., wide, damaged] = message.content().unwrap() else {
            panic!("{message:?}")
        };
        assert_eq!(decoded(wide).dimensions(), (2000, 20));
        assert_has!(json!(wide)["mimeType"], "image/png");
        assert_has!(
            damaged.as_text().unwrap(),
            "An image is left out: the image is damaged"
        );
    }
    assert_eq!(test.notices().len(), 3);
    Ok(())
}
