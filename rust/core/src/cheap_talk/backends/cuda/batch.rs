//! Launches the kernel for a batch, and unpacks its state on demand.

use super::layout::{BatchData, HostCell, RunState, Shape};
use super::{DeviceMemory, Kernel};
use crate::Result;
use crate::cheap_talk::agents::{AgentState, ExplorationRate};
use crate::cheap_talk::backends::{Batch, RunInput};
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::PartitionHistory;
use crate::cheap_talk::simulation::proof;
use crate::cheap_talk::{PartitionTimes, RunStatistics};

/// The number of tables that are downloaded one by one after a launch, before all are.
const MAX_SINGLE_DOWNLOADS: usize = 32;

pub(super) struct CudaBatch<'a> {
    shape: Shape,
    memory: Box<dyn DeviceMemory>,
    cells: Vec<HostCell<'a>>,
    runs: Vec<RunState>,
    period_count: u64,
    /// Copies of the device's arrays. Each launch clears them.
    policies: Vec<u8>,
    tables: Vec<f64>,
    single_download_count: usize,
}

impl<'a> CudaBatch<'a> {
    pub fn new(kernel: &dyn Kernel, runs: &[RunInput<'a, '_>]) -> Result<Self> {
        let shape = Shape::new(&runs[0].context.phase);
        let (data, cells) = BatchData::new(shape, runs)?;
        Ok(Self {
            shape,
            cells,
            runs: data.runs.clone(),
            memory: kernel.upload(data)?,
            period_count: runs[0].checkpoint.statistics.period_count,
            policies: Vec::new(),
            tables: Vec::new(),
            single_download_count: 0,
        })
    }

    fn get_cell(&self, run: usize) -> &HostCell<'a> {
        &self.cells[self.runs[run].cell as usize]
    }

    fn get_history(&self, run: usize) -> PartitionHistory {
        let RunState { last_change, change_count, .. } = self.runs[run];
        PartitionHistory { last_change, change_count }
    }

    fn get_exploration(&self, run: usize) -> ExplorationRate {
        let RunState { decay_start, noise, .. } = self.runs[run];
        let decay = (decay_start != u64::MAX).then_some((decay_start, noise));
        self.get_cell(run).exploration.with_decay(decay)
    }

    fn read_policy(&mut self, run: usize) -> Result<Vec<u32>> {
        if self.policies.is_empty() {
            self.policies = self.memory.download_policies()?;
        }
        let state_count = self.shape.state_count;
        Ok(self.policies[run * state_count..][..state_count]
            .iter()
            .copied()
            .map(u32::from)
            .collect())
    }

    fn read_values(&mut self, run: usize) -> Result<Vec<f64>> {
        let size = self.shape.table_size();
        let range = run * size..(run + 1) * size;
        self.single_download_count += 1;
        let table = if self.single_download_count <= MAX_SINGLE_DOWNLOADS {
            &self.memory.download_tables(range)?
        } else {
            if self.tables.is_empty() {
                self.tables = self.memory.download_tables(0..self.runs.len() * size)?;
            }
            &self.tables[range]
        };
        let rows =
            table.chunks(self.shape.row_stride()).map(|row| &row[..self.shape.message_count]);
        Ok(rows.collect::<Vec<_>>().concat())
    }
}

impl Batch for CudaBatch<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        let interval = proof::compute_check_interval(&self.cells[0].context.game);
        let tries_proof = end.is_multiple_of(interval)
            && self.cells.iter().any(|cell| cell.context.phase.stops_by_proof());
        self.memory.launch(self.period_count..end, tries_proof, &mut self.runs)?;
        (self.policies, self.tables, self.single_download_count) = Default::default();
        self.period_count = end;
        Ok(())
    }

    fn get_statistics(&self, run: usize) -> RunStatistics {
        self.get_cell(run).context.create_statistics(
            self.period_count,
            self.get_history(run),
            [0.0; 2],
        )
    }

    fn save_agents(&mut self, run: usize) -> Result<[AgentState; 2]> {
        let sender = AgentState {
            values: self.read_values(run)?,
            greedy: self.read_policy(run)?,
            decay: self.get_exploration(run).save_decay(),
            ..AgentState::default()
        };
        Ok([sender, AgentState::default()])
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        let clock = self.get_cell(run).context.create_clock(period, self.get_history(run));
        let noise = self.get_exploration(run).get_reported_rate(clock);
        Ok(Policies::against_best_response(&self.read_policy(run)?, noise))
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        None
    }

    fn may_be_final(&self, run: usize) -> bool {
        self.runs[run].may_be_final != 0
    }
}
