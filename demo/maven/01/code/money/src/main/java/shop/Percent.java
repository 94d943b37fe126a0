package shop;

public final class Percent {
  public static long of(long cents, int percent) {
    return Math.round(cents * percent / 100.0);
  }
}
