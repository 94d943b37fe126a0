package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CouponTest {
  @Test
  void tenPercentOff() {
    assertEquals(1799, Coupon.apply(1999, 10));
  }
}
