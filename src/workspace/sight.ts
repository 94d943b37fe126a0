// What a replay may read of the machine. All paths are real ones.

export interface Sight {
  /** Folders that hold, or lead to, work that came after the replayed ticket's base. */
  hidden: string[];
  /** Folders within those that hold none. */
  shown: string[];
}
