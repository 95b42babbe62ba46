package imagefile

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"testing"

	"example.com/wheelhouse/internal/imagefile/imagefiletest"
)

func FuzzNormalizeImage(f *testing.F) {
	f.Add(imagefiletest.EncodePhoto(f, 16, 8, 6))
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, 2*maxSidePixels+1, 1))); err != nil {
		f.Fatal(err)
	}
	f.Add(wide.Bytes())
	// A lossless WebP image of one pixel, with an EXIF chunk.
	f.Add(slices.Concat([]byte("RIFF\x70\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00EXIF\x4e\x00\x00\x00"), imagefiletest.BuildEXIF(6)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, _, _ := image.DecodeConfig(bytes.NewReader(data)); config.Width*config.Height > 1e5 {
			t.Skip("decoding a large image would slow down the fuzzer")
		}
		result, err := Normalize(t.Context(), data)
		if err != nil {
			return
		}
		config, _, err := image.DecodeConfig(bytes.NewReader(result))
		if err != nil && !bytes.Equal(result, data) || max(config.Width, config.Height) > maxSidePixels {
			t.Errorf("the result is %d×%d (%v), expected an image that fits %d pixels", config.Width, config.Height, err, maxSidePixels)
		}
		if bytes.Contains(result, []byte("Exif\x00")) {
			t.Error("the result has an EXIF block")
		}
	})
}
