package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class PercentTest {
  @Test
  void roundsToTheNearestCent() {
    assertEquals(200, Percent.of(1999, 10));
  }
}
