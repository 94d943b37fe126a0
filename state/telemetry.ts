// The figures that folds over events give, for the screen and for reports.
export interface Telemetry {
  feature: string;
}
