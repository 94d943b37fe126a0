// Lines that are already laid out, as an Ink element.
import { Box, Transform } from "ink";

interface Props {
  /** Each at most `width` cells wide. */
  readonly lines: readonly string[];
  readonly width: number;
}

/** Ink measures only a blank of the same height. Given the text, it would measure it on every frame and keep it for ever. */
export function Rows({ lines, width }: Props) {
  if (lines.length === 0) return null;
  return (
    <Box width={width} height={lines.length} flexShrink={0}>
      <Transform transform={(_, index) => lines[index] ?? ""}>{`${"\n".repeat(lines.length - 1)} `}</Transform>
    </Box>
  );
}
