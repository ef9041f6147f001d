mod helpers {}

const _: pi::Bundle = pi::extensions![helpers];

fn main() {}
